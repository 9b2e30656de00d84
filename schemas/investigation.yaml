name: investigation
description: Findings about one case, from several fields. One namespace is one case.
instructions: >-
  Choose each relation's type freely, and give every relation a label. Use OTHER only when no other
  entity type fits, and say why.

entities:
  PERSON: A human being
  ORGANIZATION: A company, agency or other body
  LOCATION: A place or address
  EVENT: A meeting, transaction or other happening
  ASSET: Property, a vehicle, goods or another thing of value
  FINANCIAL_ENTITY: An account, fund, loan or financial instrument
  COMMUNICATION: A call, message or letter
  DOCUMENT: A record, contract or report
  OTHER:
    description: Anything else
    properties:
      explanation: {description: Why no other type fits, required: true}

free_relations: true
relations:
  PAID:
    description: Who paid, to who was paid, not their accounts. List each payment that was made
    template: "{source} paid {target}"
    properties:
      amount: {type: money}
      date: {type: date}
      reference: The number of the invoice or transfer
    distinct_by: [amount, date]
    identified_by: reference
  HOLDS_ROLE:
    description: Has or had a post in the organization. List each post
    template: "{source} has a post at {target}"
    properties: {role: The title in its usual short form}
    distinct_by: role
  OWNS:
    description: Owns or owned it
    properties:
      share: {description: Per cent held, type: number}
  WORKS_WITH: {description: Does or did business with it, symmetric: true}
  MET:
    template: "{source} met {target}"
    properties: {date: {type: date}, place: Where}
    distinct_by: date
    symmetric: true
  RELATIVE_OF:
    properties: {kinship: "Such as spouses, or father and son"}
    symmetric: true

entity_properties:
  brief_description: {description: What it is, max_length: 200}
  detailed_description: {description: All that the text says of it, max_length: 2000}
  confidence: {description: "How sure the text makes it, from 0 to 100", type: number, judged: true}
free_properties: true

relation_properties:
  label: {description: The relation in plain words, max_length: 200, judged: true}
  time_span: {description: "When it held, such as a quarter", max_length: 200}
  strength:
    description: How strong the tie is, from 0 to 100
    type: integer
    minimum: 0
    maximum: 100
    default: 50
    judged: true

max_quote_length: 500

rules:
  - no_self_loops
  - evidence: {unsure: flag}
  - negation: {unsure: flag}
  - hedges: {unsure: flag}
  - required_properties
