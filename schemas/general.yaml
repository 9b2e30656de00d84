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

# Cues tell the scored strategy which relations to try in a sentence, and the negation rule where
# to look. No rule here requires one.
relations:
  FOUNDED:
    description: Started the organization
    source: [PERSON, ORGANIZATION]
    target: [ORGANIZATION]
    template: "{source} founded {target}"
    cues: [found, founder, cofounder, start, establish, form, set up, create, launch]
    synonyms: [FOUNDER_OF, CO_FOUNDED]
  FOUNDED_ON:
    description: When it began
    source: [ORGANIZATION, LOCATION]
    target: [DATE]
    template: "{source} was founded in {target}"
    cues: [found, start, establish, form, set up, incorporate, open]
  WORKS_FOR:
    description: Is or was employed there
    source: [PERSON]
    target: [ORGANIZATION]
    template: "{source} works for {target}"
    cues: [work, employ, employee, join, hire, fire, position, manager, engineer, scientist,
           researcher, officer, professor, staff]
    synonyms: [WORKS_AT, EMPLOYED_BY]
  LEADS:
    description: Is or was its head
    source: [PERSON]
    target: [ORGANIZATION, LOCATION]
    template: "{source} leads {target}"
    cues: [lead, leader, head, chief, CEO, president, chair, chairman, director, run, mayor,
           govern, minister]
    synonyms: [CEO_OF]
  MEMBER_OF:
    description: Belongs to the body or team
    source: [PERSON, ORGANIZATION, LOCATION]
    target: [ORGANIZATION]
    template: "{source} is a member of {target}"
    cues: [member, belong, one of, play for, sit on]
  STUDIED_AT:
    description: Was educated there
    source: [PERSON]
    target: [ORGANIZATION]
    template: "{source} studied at {target}"
    cues: [study, graduate, educate, degree, attend, student, alumnus, doctorate]
  BORN_IN:
    description: Place or date of birth
    source: [PERSON]
    target: [LOCATION, DATE]
    template: "{source} was born in {target}"
    cues: [born, birth, native]
  DIED_IN:
    description: Place or date of death
    source: [PERSON]
    target: [LOCATION, DATE]
    template: "{source} died in {target}"
    cues: [die, death, kill]
  LIVES_IN:
    description: Lives or lived there
    source: [PERSON]
    target: [LOCATION]
    template: "{source} lives in {target}"
    cues: [live, reside, resident, move to, settle, home]
  RELATIVE_OF:
    description: Spouse, parent, child or sibling
    source: [PERSON]
    target: [PERSON]
    template: "{source} is a relative of {target}"
    cues: [marry, wife, husband, spouse, son, daughter, father, mother, brother, sister, parent,
           child]
    symmetric: true
  LOCATED_IN:
    description: Is, is based or took place there
    source: [ORGANIZATION, LOCATION, EVENT]
    target: [LOCATION]
    template: "{source} is located in {target}"
    cues: [locate, base, headquarter, headquarters, in, at, capital]
    synonyms: [BASED_IN, HEADQUARTERED_IN]
  OPERATES_IN:
    description: Is active in the place or field
    source: [ORGANIZATION]
    target: [LOCATION, CONCEPT, TECHNOLOGY]
    template: "{source} operates in {target}"
    cues: [operate, office, plant, factory, expand, branch, concentrate, specialise, specialize]
  PART_OF:
    description: Is a unit, subsidiary or component of it
    source: [ORGANIZATION, LOCATION, PRODUCT, TECHNOLOGY, EVENT, WORK, CONCEPT]
    target: [ORGANIZATION, LOCATION, PRODUCT, TECHNOLOGY, EVENT, WORK, CONCEPT]
    template: "{source} is part of {target}"
    cues: [part, subsidiary, division, unit, component, include, merge, amalgamate]
    synonyms: [SUBSIDIARY_OF]
  OWNS:
    description: Holds it as property
    source: [PERSON, ORGANIZATION]
    target: [ORGANIZATION, PRODUCT, LOCATION, WORK, TECHNOLOGY]
    template: "{source} owns {target}"
    cues: [own, owner, parent, stake]
  ACQUIRED:
    description: Bought it
    source: [PERSON, ORGANIZATION]
    target: [ORGANIZATION, PRODUCT, TECHNOLOGY]
    template: "{source} acquired {target}"
    cues: [acquire, acquisition, buy, purchase, take over, takeover, sell to]
    synonyms: [BOUGHT]
  INVESTED_IN:
    description: Gave it funding
    source: [PERSON, ORGANIZATION]
    target: [ORGANIZATION, PRODUCT, TECHNOLOGY, EVENT]
    template: "{source} invested in {target}"
    cues: [invest, investor, fund, finance, back, raise]
  PARTNER_OF:
    description: Works with it, by agreement
    source: [PERSON, ORGANIZATION]
    target: [PERSON, ORGANIZATION]
    template: "{source} is a partner of {target}"
    cues: [partner, partnership, collaborate, alliance, joint, team up, together]
    symmetric: true
  COMPETES_WITH:
    description: Is its rival
    source: [ORGANIZATION, PRODUCT]
    target: [ORGANIZATION, PRODUCT]
    template: "{source} competes with {target}"
    cues: [compete, competitor, rival]
    symmetric: true
  SUPPLIES:
    description: Sells goods or services to it
    source: [ORGANIZATION]
    target: [ORGANIZATION]
    template: "{source} supplies {target}"
    cues: [supply, supplier, customer, client, deliver, provide]
  CREATED:
    description: Invented, developed, wrote or makes it
    source: [PERSON, ORGANIZATION]
    target: [PRODUCT, TECHNOLOGY, WORK, CONCEPT]
    template: "{source} created {target}"
    cues: [create, develop, invent, design, build, make, maker, write, author, compose, direct,
           patent, produce, manufacture, introduce, launch, release, debut, innovation, provide]
    synonyms: [DEVELOPED, INVENTED, PRODUCES, WROTE]
  RELEASED_ON:
    description: When it appeared
    source: [PRODUCT, TECHNOLOGY, WORK]
    target: [DATE]
    template: "{source} came out in {target}"
    cues: [release, launch, introduce, publish, debut, appear, invent, patent, develop, ship]
  USES:
    description: Relies on it or is built with it
    source: [PERSON, ORGANIZATION, PRODUCT, TECHNOLOGY]
    target: [PRODUCT, TECHNOLOGY, CONCEPT]
    template: "{source} uses {target}"
    cues: [use, run on, power, rely on, build on, adopt, depend, equip]
  PARTICIPATED_IN:
    description: Took part in the event
    source: [PERSON, ORGANIZATION, LOCATION]
    target: [EVENT]
    template: "{source} took part in {target}"
    cues: [take part, participate, attend, compete, fight, speak, host, present, exhibit]
  OCCURRED_ON:
    description: When it happened
    source: [EVENT]
    target: [DATE]
    template: "{source} took place in {target}"
    cues: [take place, occur, hold, happen, begin, in, "on"]
  WON:
    description: Received the prize or won the contest
    source: [PERSON, ORGANIZATION, PRODUCT, WORK]
    target: [CONCEPT, EVENT]
    template: "{source} won {target}"
    cues: [win, winner, award, receive]
  SUCCEEDED:
    description: Followed or replaced it
    source: [PERSON, ORGANIZATION, PRODUCT, TECHNOLOGY, WORK]
    target: [PERSON, ORGANIZATION, PRODUCT, TECHNOLOGY, WORK]
    template: "{source} is the successor of {target}"
    cues: [succeed, successor, replace, sequel]
  IS_A:
    description: Is an instance or a kind of it
    source: [PERSON, ORGANIZATION, LOCATION, PRODUCT, TECHNOLOGY, EVENT, WORK, CONCEPT]
    target: [CONCEPT, TECHNOLOGY, PRODUCT]
    template: "{source} is a kind of {target}"
    cues: [is a, is an, was a, was an, kind of, type of]

rules:
  - no_self_loops
  - endpoint_types
  - evidence
  - negation
