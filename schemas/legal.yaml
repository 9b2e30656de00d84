name: legal
description: Court opinions and contracts.
strategy: two-pass
instructions: >-
  Confidence is 95 or more for the operative words themselves, 90 for standard legal terms and
  85 for clear but informal wording. Leave out what is only implied. Name the case or contract at
  hand by its title if the text gives it, and otherwise "this case" or "this Agreement". Give a
  defined term, such as "Vendor", as an alias of the party that it stands for.

entities:
  CASE_CITATION:
    description: A court case, by its name or citation. Always list the case at hand
    synonyms: [case, court case, citation, lawsuit, precedent]
    identified_by: citation
  STATUTE:
    description: An act, code section, regulation, rule or constitutional amendment
    synonyms: [law, act, regulation, constitution]
  COURT: A court or tribunal
  JUDGE:
    description: A judge or justice
    synonyms: [justice]
  PANEL: A group of judges who hear a case
  JUDICIAL_OPINION:
    description: A majority, concurring or dissenting opinion
    synonyms: [opinion]
    per_document: true
  PARTY:
    description: A person or body that sues, is sued or signs a contract
    synonyms: [person, plaintiff, defendant, petitioner, respondent]
    compatible_with: ORGANIZATION
  ATTORNEY:
    description: A lawyer
    synonyms: [lawyer, counsel]
  LAW_FIRM:
    description: A firm of lawyers
    compatible_with: ORGANIZATION
  ORGANIZATION:
    description: A company, agency, government, group or class
    synonyms: [company, corporation]
  DOCUMENT:
    description: A contract, exhibit, brief or other filing
    synonyms: [contract, agreement]
  PROVISION:
    description: A clause or section of a document
    synonyms: [clause]
    per_document: true
  EVENT: Something that happened, such as a hearing or a sale
  TIME_PERIOD:
    description: A date, term or other period
    synonyms: [date, year]

relations:
  CITES_CASE:
    description: Cites the earlier case
    category: case_to_case
    source: [CASE_CITATION, JUDICIAL_OPINION, COURT, DOCUMENT]
    target: [CASE_CITATION]
    template: "{source} cites {target}"
    cues: [cite, citation, rely on, reference, refer to, quote, see, cf, accord, compare, contra,
           U. S, S. Ct, F.2d, F.3d, F.4th, F. Supp]
    implied: true
    examples: ["See Pell v. Orr, 12 F.3d 34."]
  OVERRULES_CASE:
    description: Overrules, reverses or abrogates the earlier case
    category: case_to_case
    source: [CASE_CITATION, JUDICIAL_OPINION, COURT]
    target: [CASE_CITATION]
    template: "{source} overrules {target}"
    cues: [overrule, reverse, abrogate, overturn, no longer good law]
    hints: [reject, abandon, repudiate, disapprove, vacate, quash]
    not_cues: [overrule objection, overrule motion, overrule demurrer, objection overrule,
               motion overrule, reverse conviction, overturn conviction]
    examples: ["Pell v. Orr is overruled."]
    displaces: [CITES_CASE, QUESTIONS_CASE]
    acyclic: true
  DISTINGUISHES_CASE:
    description: States a difference from the earlier case
    category: case_to_case
    source: [CASE_CITATION, JUDICIAL_OPINION, COURT]
    target: [CASE_CITATION]
    template: "{source} distinguishes {target}"
    cues: [distinguish, distinguishable, unlike, differ, different, inapposite, in contrast]
    hints: [not control, not apply, not govern, but, merely, only, contrast]
    examples: ["Unlike in Pell, no notice was given here."]
    displaces: [CITES_CASE]
  FOLLOWS_CASE:
    description: Applies or keeps to the earlier case
    category: case_to_case
    source: [CASE_CITATION, JUDICIAL_OPINION, COURT]
    target: [CASE_CITATION]
    template: "{source} follows {target}"
    cues: [follow, adhere, reaffirm, adopt, control, bound by, consistent with,
           in accordance with, apply, stare decisis]
    hints: [rely on, under, on the basis of, settle, govern, foreclose, require, dictate, compel,
            remain good law, in light of, as in, as we held]
    examples: ["We adhere to Pell."]
    displaces: [CITES_CASE]
  QUESTIONS_CASE:
    description: Doubts the earlier case, short of overruling it
    category: case_to_case
    source: [CASE_CITATION, JUDICIAL_OPINION, COURT]
    target: [CASE_CITATION]
    template: "{source} questions {target}"
    cues: [question, doubt, criticize, criticise, undermine, erode, tension]
    hints: [wrong, mistake, error, unworkable, unsound, unfounded, faulty, dubious, poorly reasoned,
            no basis, unconvincing, unpersuasive, criticism, flaw]
    examples: ["Later decisions cast doubt on Pell."]
    displaces: [CITES_CASE]
  CITES_STATUTE:
    description: Cites the statute
    category: statute
    source: [CASE_CITATION, COURT, JUDICIAL_OPINION, DOCUMENT, PROVISION]
    target: [STATUTE]
    template: "{source} cites {target}"
    cues: [cite, citation, rely on, reference, refer to, quote, see, cf, accord, compare, contra,
           violate, under, pursuant to, invoke, §, U.S.C, U. S. C, in accordance with, defined in]
    implied: true
    examples: ["The suit was brought under 42 U.S.C. § 1983."]
  INTERPRETS_STATUTE:
    description: Says what the statute means
    category: statute
    source: [CASE_CITATION, COURT, JUDICIAL_OPINION, DOCUMENT, PROVISION]
    target: [STATUTE]
    template: "{source} interprets {target}"
    cues: [interpret, construe, construction, read, mean]
    hints: [hold, define, term, text, language, require, prohibit, permit, forbid, protect, cover,
            authorize, extend, provide]
    examples: ["We construe the Act to cover leases."]
    displaces: [CITES_STATUTE]
  APPLIES_STATUTE:
    description: Applies the statute to the facts
    category: statute
    source: [CASE_CITATION, COURT, JUDICIAL_OPINION, DOCUMENT, PROVISION]
    target: [STATUTE]
    template: "{source} applies {target}"
    cues: [apply, govern, enforce, under, pursuant to, violate]
    hints: [hold, meaning, violation, bar, require, satisfy, prohibit, permit]
    examples: ["Applying the Act, we find the lease void."]
    displaces: [CITES_STATUTE]
  INVALIDATES_STATUTE:
    description: Holds the statute void
    category: statute
    source: [CASE_CITATION, COURT, JUDICIAL_OPINION, DOCUMENT, PROVISION]
    target: [STATUTE]
    template: "{source} invalidates {target}"
    cues: [invalidate, invalid, unconstitutional, strike down, void, preempt]
    not_cues: [uphold, upheld]
    examples: ["We hold the Act unconstitutional."]
    displaces: [CITES_STATUTE]
  PARTY_VS_PARTY:
    description: The claimant, against the opponent
    category: party
    source: [PARTY, ORGANIZATION]
    target: [PARTY, ORGANIZATION]
    template: "{source} sued {target}"
    cues: [v, vs, versus, against, sue, bring action, bring suit, file suit]
    examples: ["Pell sued Orr."]
  REPRESENTS:
    description: Acts as the party's lawyer
    category: party
    source: [ATTORNEY, LAW_FIRM]
    target: [PARTY, ORGANIZATION]
    template: "{source} represents {target}"
    cues: [represent, counsel, attorney for, on behalf of, argue for, appear for]
    hints: [attorney, lawyer, client, for petitioner, for respondent, for appellant, for appellee,
            for plaintiff, for defendant, defend]
    examples: ["Ms. Ito, counsel for Pell."]
  EMPLOYED_BY:
    description: The attorney works there
    category: party
    source: [ATTORNEY]
    target: [LAW_FIRM, ORGANIZATION, PARTY]
    template: "{source} works for {target}"
    cues: [employ, partner, associate, work, counsel, attorney, lawyer, of, with]
    examples: ["Ms. Ito, a partner at Ito & Vance."]
  MEMBER_OF:
    description: The party belongs to the group or class
    category: party
    source: [PARTY, ORGANIZATION]
    target: [PARTY, ORGANIZATION]
    template: "{source} is a member of {target}"
    cues: [member, belong, class, one of, part of]
    hints: [of, subsidiary, affiliate, officer]
    examples: ["Pell is a member of the class."]
  APPEALS_FROM:
    description: The case or party appeals from the lower court or case
    category: procedural
    source: [CASE_CITATION, PARTY, ORGANIZATION]
    target: [COURT, CASE_CITATION, JUDICIAL_OPINION]
    template: "{source} is an appeal from {target}"
    cues: [appeal, certiorari, petition for review]
    hints: [affirm, reverse, vacate, remand, review, judgment]
    examples: ["On appeal from the District Court."]
  REMANDS_TO:
    description: Sends the case back to the lower court
    category: procedural
    source: [COURT, CASE_CITATION, JUDICIAL_OPINION, PANEL]
    target: [COURT]
    template: "{source} remands the case to {target}"
    cues: [remand, send back, remit]
    examples: ["We remand to the District Court."]
  AFFIRMS:
    description: Upholds the judgment of the lower court or case
    category: procedural
    source: [COURT, CASE_CITATION, JUDICIAL_OPINION, PANEL]
    target: [CASE_CITATION, JUDICIAL_OPINION, COURT]
    template: "{source} affirms {target}"
    cues: [affirm, uphold, upheld, reinstate]
    not_cues: [vacate, reverse]
    examples: ["The judgment of the Court of Appeals is affirmed."]
  VACATES:
    description: Vacates or reverses the judgment of the lower court or case, on appeal
    category: procedural
    source: [COURT, CASE_CITATION, JUDICIAL_OPINION, PANEL]
    target: [CASE_CITATION, JUDICIAL_OPINION, COURT]
    template: "{source} vacates {target}"
    cues: [vacate, reverse, set aside, quash, overturn]
    not_cues: [affirm]
    examples: ["12 F.3d 34, vacated and remanded."]
  CONSOLIDATES_WITH:
    description: The cases are heard as one
    category: procedural
    source: [CASE_CITATION]
    target: [CASE_CITATION]
    template: "{source} is consolidated with {target}"
    cues: [consolidate, together with, join, combine]
    examples: ["Pell was consolidated with Orr."]
    symmetric: true
    displaces: [RELATES_TO]
  RELATES_TO:
    description: The cases share parties, issues or facts, and are not consolidated
    category: procedural
    source: [CASE_CITATION]
    target: [CASE_CITATION]
    template: "{source} is related to {target}"
    cues: [relate, companion, parallel, same, arise from, arise out of]
    examples: ["Pell is a companion case to Orr."]
    symmetric: true
  REFERENCES_DOCUMENT:
    description: Refers to the other document
    category: document
    source: [DOCUMENT, PROVISION, CASE_CITATION, JUDICIAL_OPINION]
    target: [DOCUMENT, PROVISION]
    template: "{source} refers to {target}"
    cues: [refer, reference, see, set forth, set out, describe, define, attach, list,
           pursuant to, under, specify]
    implied: true
    examples: ["The fees are set out in Exhibit B."]
  INCORPORATES_BY_REFERENCE:
    description: Makes the other document part of itself
    category: document
    source: [DOCUMENT, PROVISION]
    target: [DOCUMENT, PROVISION]
    template: "{source} incorporates {target}"
    cues: [incorporate, made part, form part, integral part]
    examples: ["Exhibit B is incorporated by reference."]
    displaces: [REFERENCES_DOCUMENT]
  AMENDS:
    description: Changes the other document
    category: document
    source: [DOCUMENT, PROVISION]
    target: [DOCUMENT, PROVISION]
    template: "{source} amends {target}"
    cues: [amend, amendment, modify, revise, supplement]
    hints: [delete, insert, replace, extend, change]
    examples: ["This Addendum amends the Lease."]
    displaces: [REFERENCES_DOCUMENT]
    acyclic: true
  SUPERSEDES:
    description: Replaces the other document
    category: document
    source: [DOCUMENT, PROVISION]
    target: [DOCUMENT, PROVISION]
    template: "{source} supersedes {target}"
    cues: [supersede, replace, restate, prevail over]
    examples: ["This Agreement supersedes the Letter."]
    displaces: [REFERENCES_DOCUMENT]
    acyclic: true
  CONTRACTS_WITH:
    description: The parties have a contract
    category: contractual
    source: [PARTY, ORGANIZATION]
    target: [PARTY, ORGANIZATION]
    template: "{source} has a contract with {target}"
    cues: [contract, agreement, agree, between, enter into, engage]
    hints: [appoint, grant, license, settle, party, sign, shall]
    examples: ["This Agreement is between Pell and Orr."]
    symmetric: true
  OBLIGATED_TO:
    description: Who owes, to who is owed. List each obligation
    category: contractual
    source: [PARTY, ORGANIZATION]
    target: [PARTY, ORGANIZATION]
    template: "{source} has an obligation to {target}"
    properties:
      duty: What is owed, in a few words that tell it from the other duties
      amount: {type: money}
      deadline: When it is due, as the text puts it
    distinct_by: duty
    cues: [shall, must, will, agree to, owe, obligate, obligation, require, undertake, liable,
           covenant]
    hints: [pay, indemnify, reimburse, commit, responsible, promise, duty, grant, agree]
    examples: ["Buyer shall pay Seller."]
  BENEFITS:
    description: The party gains from the provision
    category: contractual
    source: [PARTY, ORGANIZATION]
    target: [DOCUMENT, PROVISION]
    template: "{source} benefits from {target}"
    cues: [benefit, beneficiary, entitle, inure, in favor of, in favour of, protect, right]
    hints: [indemnify, may, receive, pay, grant, reimburse]
    examples: ["Section 9 is for the benefit of Lender."]
  GUARANTEES:
    description: The guarantor, to the party backed
    category: contractual
    source: [PARTY, ORGANIZATION]
    target: [PARTY, ORGANIZATION]
    template: "{source} guarantees the obligations of {target}"
    cues: [guarantee, guaranty, guarantor, surety]
    examples: ["Parent guarantees the debts of Buyer."]
  DECIDED_BY:
    description: The judge, panel or court that decided the case
    category: judicial
    source: [CASE_CITATION, JUDICIAL_OPINION]
    target: [JUDGE, PANEL, COURT]
    template: "{source} was decided by {target}"
    cues: [decide, decision, hold, rule, before, hear, affirm, reverse, vacate, judgment,
           deliver, write]
    implied: true
    examples: ["The Ninth Circuit decided Pell."]
  HAS_OPINION:
    description: The case, to each majority, concurring or dissenting opinion in it. Always list it
    category: judicial
    source: [CASE_CITATION]
    target: [JUDICIAL_OPINION]
    template: "{target} is an opinion in {source}"
    cues: [opinion, dissent, concur, per curiam]
    implied: true
    examples: ["Vance, J., filed a dissenting opinion."]
  AUTHORED_BY:
    description: The judge who wrote it
    category: judicial
    source: [JUDICIAL_OPINION, CASE_CITATION]
    target: [JUDGE]
    template: "{source} was written by {target}"
    cues: [deliver, author, write, file, announce, opinion by, opinion of]
    hints: [J, dissent, concur, for the Court]
    examples: ["Ito, J., delivered the opinion of the Court."]
    displaces: [DECIDED_BY]
  JOINED_BY:
    description: A judge who joined the opinion, or joined another judge
    category: judicial
    source: [JUDICIAL_OPINION, CASE_CITATION, JUDGE]
    target: [JUDGE]
    template: "{source} was joined by {target}"
    cues: [join]
    examples: ["in which Vance, J., joined."]
  DISSENTED_BY:
    description: A judge who wrote or joined a dissent
    category: judicial
    source: [JUDICIAL_OPINION, CASE_CITATION]
    target: [JUDGE]
    template: "{target} dissented in {source}"
    cues: [dissent]
    not_cues: [concur]
    examples: ["Vance, J., filed a dissenting opinion."]
  CONCURRED_BY:
    description: A judge who wrote or joined a concurrence
    category: judicial
    source: [JUDICIAL_OPINION, CASE_CITATION]
    target: [JUDGE]
    template: "{target} concurred in {source}"
    cues: [concur, concurrence]
    not_cues: [dissent]
    examples: ["Vance, J., concurring."]
  RECUSED_FROM:
    description: The judge stood aside from the case
    category: judicial
    source: [JUDGE]
    target: [CASE_CITATION]
    template: "{source} was recused from {target}"
    cues: [recuse, recusal, disqualify, take no part, not participate]
    examples: ["Ito, J., took no part in this case."]
  OCCURRED_BEFORE:
    description: Happened before the other event
    category: temporal
    source: [EVENT, DOCUMENT]
    target: [EVENT, DOCUMENT]
    template: "{source} happened before {target}"
    cues: [before, prior to, precede, earlier, predate]
    hints: [then, until]
    reverse_cues: [after, later, following, subsequently]
    examples: ["The sale closed before the hearing."]
    acyclic: true
  OCCURRED_AFTER:
    description: Happened after the other event
    category: temporal
    source: [EVENT, DOCUMENT]
    target: [EVENT, DOCUMENT]
    template: "{source} happened after {target}"
    cues: [after, follow, subsequent, later, postdate]
    hints: [upon]
    reverse_cues: [before, prior to, earlier, then]
    examples: ["The hearing came after the sale."]
    inverse_of: OCCURRED_BEFORE
  OCCURRED_DURING:
    description: Happened within the period
    category: temporal
    source: [EVENT, DOCUMENT]
    target: [TIME_PERIOD]
    template: "{source} happened during {target}"
    cues: [during, within, throughout, between, in, "on", date, as of]
    implied: true
    examples: ["The sale closed during the lease term."]

rules:
  - no_self_loops
  - endpoint_types
  # The instructions give 85 to the least that is worth stating.
  - min_confidence: {threshold: 0.85, action: flag}
  - evidence: {unsure: flag}
  - cues: {unsure: flag}
  # These hold whatever the sentence says of the thing that it cites or reads, and a duty may be
  # a duty not to act, or hang on a condition.
  - negation:
      unsure: flag
      skip: &unhedged [CITES_CASE, CITES_STATUTE, INTERPRETS_STATUTE, REFERENCES_DOCUMENT,
                       DISTINGUISHES_CASE, QUESTIONS_CASE, DECIDED_BY, OBLIGATED_TO, BENEFITS,
                       HAS_OPINION]
  - roles: {unsure: flag}
  - hedges: {unsure: flag, skip: *unhedged}
  - required_properties
  - most_specific
