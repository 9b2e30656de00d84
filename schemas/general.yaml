name: general
description: Business, news and encyclopedic text.

entities:
  PERSON:
    description: A human being
    synonyms: [PER, people, human, founder, inventor, author, writer, director, scientist, engineer,
               politician, president, executive, actor, artist, athlete, judge]
  ORGANIZATION:
    description: A company, institution, team or government body
    synonyms: [ORG, company, corporation, business, firm, bank, university, school, college, agency,
               institute, team, club, band, party, court, military, airline, charity, fund]
  LOCATION:
    description: A city, country, region, building or natural feature
    synonyms: [LOC, GPE, place, city, town, village, country, state, province, region, continent,
               island, river, mountain, port, building]
  PRODUCT:
    description: A named thing that is made or sold
    synonyms: [device, machine, computer, vehicle, software, service, brand, drug, tool]
    compatible_with: TECHNOLOGY
  TECHNOLOGY:
    description: A technique, standard, material or programming language
    synonyms: [invention, operating system, programming language, database, protocol, system]
  EVENT:
    description: A named happening, such as a war, conference or election
  WORK:
    description: A book, novel, film, song, album, paper or law
  CONCEPT:
    description: A field, idea, industry, occupation, award or prize
  DATE:
    description: A day, year, decade or period
    synonyms: [TIME, year]

# Cues tell the scored strategy which relations to try in a sentence. The rules also take hints,
# and reverse cues, which state a relation from its target's side.
relations:
  FOUNDED:
    description: Started the organization
    source: [PERSON, ORGANIZATION]
    target: [ORGANIZATION]
    template: "{source} founded {target}"
    cues: [found, founder, cofounder, start, establish, form, set up, create, launch]
    hints: [open, build, begin, incorporate, organize, organise, charter, spin off, spin out,
            brainchild, creator, creation, behind, register, endow, formation]
    synonyms: [FOUNDER_OF, CO_FOUNDED]
  FOUNDED_ON:
    description: When it began
    source: [ORGANIZATION, LOCATION]
    target: [DATE]
    template: "{source} was founded in {target}"
    cues: [found, start, establish, form, set up, incorporate, open]
    hints: [create, launch, begin, since, date, birth, origin, charter, organize, organise, build,
            register, formation, foundation, anniversary, settle, est, inception]
  WORKS_FOR:
    description: Is or was employed there
    source: [PERSON]
    target: [ORGANIZATION]
    template: "{source} works for {target}"
    properties: {role: The title or post}
    cues: [work, employ, employee, join, hire, fire, position, manager, engineer, scientist,
           researcher, officer, professor, staff]
    hints: [at, of, s, from, with, serve, job, career, teach, recruit, appoint, payroll, retire,
            resign, quit, leave, intern, post, role, colleague, salary, spokesman, spokeswoman,
            spokesperson, director, president, chief, CEO, head, editor, analyst, lead, spend,
            spent, promote, report for, write for]
    synonyms: [WORKS_AT, EMPLOYED_BY]
  LEADS:
    description: Is or was its head
    source: [PERSON]
    target: [ORGANIZATION, LOCATION]
    template: "{source} leads {target}"
    properties: {role: The title or post}
    cues: [lead, leader, head, chief, CEO, president, chair, chairman, director, run, mayor,
           govern, minister]
    hints: [helm, manage, boss, in charge, captain, coach, command, preside, principal, rector,
            dean, chancellor, governor, secretary, editor, king, queen, rule, reign, steer, oversee,
            take over, top job, chairwoman, direct, premier, commissioner, leadership, presidency,
            under, reins]
    synonyms: [CEO_OF]
  MEMBER_OF:
    description: Belongs to the body or team
    source: [PERSON, ORGANIZATION, LOCATION]
    target: [ORGANIZATION]
    template: "{source} is a member of {target}"
    properties: {role: The title or post}
    cues: [member, belong, one of, play for, sit on]
    hints: [join, membership, elect, admit, fellow, serve, seat, board, sign, play, of, accede,
            accession, induct, expel, leave, quit, represent, captain, player, singer, guitarist,
            drummer, bassist, goal, enlist, affiliate, part of]
  STUDIED_AT:
    description: Was educated there
    source: [PERSON]
    target: [ORGANIZATION]
    template: "{source} studied at {target}"
    cues: [study, graduate, educate, degree, attend, student, alumnus, doctorate]
    hints: [enrol, enroll, alumna, alumni, alma mater, PhD, MBA, BA, MA, MSc, BSc, bachelor, master,
            diploma, read, train, learn, pupil, undergraduate, scholarship, thesis, major, drop out,
            class, go to, went to, schooling, education, matriculate]
  BORN_IN:
    description: Place or date of birth
    source: [PERSON]
    target: [LOCATION, DATE]
    template: "{source} was born in {target}"
    cues: [born, birth, native]
    hints: [birthplace, birthday, b, née, hail from, come into the world, hometown, originally]
  DIED_IN:
    description: Place or date of death
    source: [PERSON]
    target: [LOCATION, DATE]
    template: "{source} died in {target}"
    cues: [die, death, kill]
    hints: [pass away, dead, murder, assassinate, drown, perish, succumb, execute, d, lose life,
            lost life, last breath, fatal, shot]
  LIVES_IN:
    description: Lives or lived there
    source: [PERSON]
    target: [LOCATION]
    template: "{source} lives in {target}"
    cues: [live, reside, resident, move to, settle, home]
    hints: [of, base, relocate, residence, house, flat, apartment, address, retire to, grow up,
            emigrate, move, stay, neighbour, neighbor, spend, spent, raise]
  RELATIVE_OF:
    description: Spouse, parent, child or sibling
    source: [PERSON]
    target: [PERSON]
    template: "{source} is a relative of {target}"
    properties: {kinship: "Such as spouses, or father and son"}
    cues: [marry, wife, husband, spouse, son, daughter, father, mother, brother, sister, parent,
           child]
    hints: [cousin, uncle, aunt, nephew, niece, grandson, granddaughter, grandfather, grandmother,
            grandchild, sibling, twin, widow, widower, wed, wedding, marriage, divorce, relative,
            related, in law, descendant, stepson, stepdaughter, children, mum, mom, dad, family,
            born to]
    symmetric: true
  LOCATED_IN:
    description: Is, is based or took place there
    source: [ORGANIZATION, LOCATION, EVENT]
    target: [LOCATION]
    template: "{source} is located in {target}"
    cues: [locate, base, headquarter, headquarters, in, at, capital]
    hints: [of, s, near, outside, from, situate, lie, stand, sit, seat, head office, home, host,
            move to, relocate, within, part of, firm, company, suburb]
    synonyms: [BASED_IN, HEADQUARTERED_IN]
  OPERATES_IN:
    description: Is active in the place or field
    source: [ORGANIZATION]
    target: [LOCATION, CONCEPT, TECHNOLOGY]
    template: "{source} operates in {target}"
    cues: [operate, office, plant, factory, expand, branch, concentrate, specialise, specialize]
    hints: [in, across, throughout, market, store, shop, outlet, serve, sell, active, presence,
            business, enter, launch, open, run, operation, maker, company, firm, sector, industry,
            focus, subsidiary, site]
  PART_OF:
    description: Is a unit, subsidiary or component of it
    source: [ORGANIZATION, LOCATION, PRODUCT, TECHNOLOGY, EVENT, WORK, CONCEPT]
    target: [ORGANIZATION, LOCATION, PRODUCT, TECHNOLOGY, EVENT, WORK, CONCEPT]
    template: "{source} is part of {target}"
    cues: [part, subsidiary, division, unit, component, include, merge, amalgamate]
    hints: [of, s, belong, arm, branch, department, member, within, inside, wing, section, module,
            affiliate, one of, chapter, fold into, in]
    reverse_cues: [own, parent, comprise, consist of, contain, include, absorb]
    synonyms: [SUBSIDIARY_OF]
  OWNS:
    description: Holds it as property
    source: [PERSON, ORGANIZATION]
    target: [ORGANIZATION, PRODUCT, LOCATION, WORK, TECHNOLOGY]
    template: "{source} owns {target}"
    properties:
      share: {description: Per cent held, type: number}
    cues: [own, owner, parent, stake]
    hints: [s, hold, ownership, control, buy, acquire, purchase, inherit, proprietor, shareholder,
            share, possess, holding, portfolio, landlord, sell, its]
    reverse_cues: [subsidiary, belong to, unit, division, property of, sell to, arm of]
  ACQUIRED:
    description: Bought it
    source: [PERSON, ORGANIZATION]
    target: [ORGANIZATION, PRODUCT, TECHNOLOGY]
    template: "{source} acquired {target}"
    properties:
      amount: {description: The price, type: money}
      date: {type: date}
    cues: [acquire, acquisition, buy, purchase, take over, takeover, sell to]
    hints: [buyout, snap up, absorb, swallow, pay for, take control, merge, buyer, owner, deal for,
            pick up, add]
    reverse_cues: [sell to, sale to, go to, went to, pass to, become part of, became part of]
    synonyms: [BOUGHT]
  INVESTED_IN:
    description: Gave it funding
    source: [PERSON, ORGANIZATION]
    target: [ORGANIZATION, PRODUCT, TECHNOLOGY, EVENT]
    template: "{source} invested in {target}"
    properties:
      amount: {description: How much, type: money}
      date: {type: date}
    distinct_by: [amount, date]
    cues: [invest, investor, fund, finance, back, raise]
    hints: [stake, round, put into, pour, inject, commit, backer, shareholder, capital, seed,
            bankroll, cheque, check, share, money, bet on]
    reverse_cues: [raise from, receive from, secure from, funding from, investment from]
  PARTNER_OF:
    description: Works with it, by agreement
    source: [PERSON, ORGANIZATION]
    target: [PERSON, ORGANIZATION]
    template: "{source} is a partner of {target}"
    cues: [partner, partnership, collaborate, alliance, joint, team up, together]
    hints: [work with, agreement, deal, cooperate, ally, tie up, join forces, venture, pact,
            jointly, collaborator, team with, sign with, co]
    symmetric: true
  COMPETES_WITH:
    description: Is its rival
    source: [ORGANIZATION, PRODUCT]
    target: [ORGANIZATION, PRODUCT]
    template: "{source} competes with {target}"
    cues: [compete, competitor, rival]
    hints: [rivalry, competition, against, versus, vs, battle, fight, challenge, take on, vie,
            alternative, market share, head to head, undercut, answer to, contend, lose to, lost to]
    symmetric: true
  SUPPLIES:
    description: Sells goods or services to it
    source: [ORGANIZATION]
    target: [ORGANIZATION, PERSON]
    template: "{source} supplies {target}"
    properties: {goods: What is supplied}
    cues: [supply, supplier, customer, client, deliver, provide]
    hints: [sell to, ship, vendor, contract, make for, build for, produce for, manufacture for,
            provider, furnish, equip, serve]
    reverse_cues: [buy from, source from, purchase from, order from, get from, obtain from,
                   customer, client, rely on]
  CUSTOMER_OF:
    description: Buys goods or services from it
    source: [ORGANIZATION, PERSON]
    target: [ORGANIZATION]
    template: "{source} is a customer of {target}"
    properties: {goods: What is supplied}
    cues: [buy from, order from]
    hints: [customer, client, purchase from, source from, subscribe, hire, contract]
    inverse_of: SUPPLIES
  PAID:
    description: Made a payment, loan or gift to it. List each one
    source: [PERSON, ORGANIZATION]
    target: [PERSON, ORGANIZATION]
    template: "{source} paid {target}"
    properties:
      amount: {type: money}
      date: {type: date}
    distinct_by: [amount, date]
    cues: [pay, payment, lend, loan, donate]
    hints: [transfer, wire, send, give, grant, settle, fine, lent, amount, fee, compensate]
    reverse_cues: [receive from, borrow from]
  ADVISES:
    description: Is its adviser, auditor or lawyer
    source: [PERSON, ORGANIZATION]
    target: [PERSON, ORGANIZATION]
    template: "{source} advises {target}"
    cues: [advise, adviser, advisor, audit, auditor]
    hints: [counsel, represent, consult, consultant, lawyer, act for]
  SUED:
    description: Brought a case against it
    source: [PERSON, ORGANIZATION]
    target: [PERSON, ORGANIZATION]
    template: "{source} sued {target}"
    cues: [sue, lawsuit]
    hints: [suit, against, court, charge, prosecute, complaint, action]
  CREATED:
    description: Invented, developed, wrote or makes it
    source: [PERSON, ORGANIZATION]
    target: [PRODUCT, TECHNOLOGY, WORK, CONCEPT]
    template: "{source} created {target}"
    cues: [create, develop, invent, design, build, make, maker, write, author, compose, direct,
           patent, produce, manufacture, introduce, launch, release, debut, innovation, provide]
    hints: [by, s, creator, inventor, designer, developer, writer, composer, founder, paint, record,
            publish, devise, discover, coin, pioneer, formulate, propose, unveil, engineer,
            conceive, behind, brainchild, pen, sculpt, film, draft, originate, father of,
            come up with, novel, album, book, its, his, her]
    synonyms: [DEVELOPED, INVENTED, PRODUCES, WROTE]
  RELEASED_ON:
    description: When it appeared
    source: [PRODUCT, TECHNOLOGY, WORK]
    target: [DATE]
    template: "{source} came out in {target}"
    cues: [release, launch, introduce, publish, debut, appear, invent, patent, develop, ship]
    hints: [come out, premiere, on sale, unveil, issue, air, arrive, available, hit, open, roll out,
            print, publication, broadcast, date, write, record, since, version]
  USES:
    description: Relies on it or is built with it
    source: [PERSON, ORGANIZATION, PRODUCT, TECHNOLOGY]
    target: [PRODUCT, TECHNOLOGY, CONCEPT]
    template: "{source} uses {target}"
    cues: [use, run on, power, rely on, build on, adopt, depend, equip]
    hints: [write in, base on, with, employ, deploy, switch to, migrate, move to, via, user,
            utilize, utilise, implement, host on, run, apply, integrate, install, store in, fit,
            feature, choose, chose, license, standardise, standardize, build in]
    reverse_cues: [power, underpin, drive]
  PARTICIPATED_IN:
    description: Took part in the event
    source: [PERSON, ORGANIZATION, LOCATION]
    target: [EVENT]
    template: "{source} took part in {target}"
    cues: [take part, participate, attend, compete, fight, speak, host, present, exhibit]
    hints: [at, in, join, enter, play, race, run, delegate, delegation, participant, perform,
            finish, represent, serve, veteran, win, qualify, appear, send, address, speaker,
            keynote]
  OCCURRED_ON:
    description: When it happened
    source: [EVENT]
    target: [DATE]
    template: "{source} took place in {target}"
    cues: [take place, occur, hold, happen, begin, in, "on"]
    hints: [of, from, open, start, end, break out, date, during, stage, erupt, strike, run, between]
  WON:
    description: Received the prize or won the contest
    source: [PERSON, ORGANIZATION, PRODUCT, WORK]
    target: [CONCEPT, EVENT]
    template: "{source} won {target}"
    cues: [win, winner, award, receive]
    hints: [take, earn, laureate, recipient, champion, victory, honour, honor, go to, went to,
            claim, clinch, collect, scoop, lift, triumph, first place, present to, name, secure,
            title, gold, medal, pick up, bestow]
  SUCCEEDED:
    description: Followed or replaced it
    source: [PERSON, ORGANIZATION, PRODUCT, TECHNOLOGY, WORK]
    target: [PERSON, ORGANIZATION, PRODUCT, TECHNOLOGY, WORK]
    template: "{source} is the successor of {target}"
    cues: [succeed, successor, replace, sequel]
    hints: [take over from, follow, supersede, after, inherit, heir, replacement, follow up,
            supplant, displace]
    reverse_cues: [predecessor, precede, hand over to, hand to, give way to, make way for,
                   forerunner]
  IS_A:
    description: Is an instance or a kind of it
    source: [PERSON, ORGANIZATION, LOCATION, PRODUCT, TECHNOLOGY, EVENT, WORK, CONCEPT]
    target: [CONCEPT, TECHNOLOGY, PRODUCT]
    template: "{source} is a kind of {target}"
    cues: [is a, is an, was a, was an, kind of, type of]
    hints: [a, an, as, is, was, are, such as, one of, like, including, example, form of, other, the,
            become, became, is the, was the]

rules:
  - no_self_loops
  - endpoint_types
  - evidence: {unsure: flag}
  - negation: {unsure: flag}
  - roles: {unsure: flag}
  - hedges: {unsure: flag}
