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

entity_properties:
  brief_description: {description: What it is, max_length: 200}
  detailed_description: {description: All that the text says of it, max_length: 2000}
  confidence: {description: "From 0 to 100", type: number}
free_properties: true

relation_properties:
  label: {description: The relation in plain words, max_length: 200}
  time_span: {description: "When it held, such as a quarter", max_length: 200}
  strength:
    description: How strong the tie is, from 0 to 100
    type: integer
    minimum: 0
    maximum: 100
    default: 50

max_quote_length: 500

rules:
  - no_self_loops
  - evidence: {unsure: flag}
  - negation: {unsure: flag}
  - hedges: flag
  - required_properties
