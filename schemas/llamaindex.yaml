name: llamaindex
description: The default types of LlamaIndex's SchemaLLMPathExtractor, without its pattern list.
max_relations_per_chunk: 20

entities:
  PRODUCT: Something made and sold
  MARKET: An industry or a group of customers
  TECHNOLOGY: A technique, standard or tool
  EVENT: Something that happened
  CONCEPT: An idea or field
  ORGANIZATION: A company or institution
  PERSON: A human being
  LOCATION: A place
  TIME: A date or period
  MISCELLANEOUS: Anything else

relations:
  USED_BY: {template: "{source} is used by {target}"}
  USED_FOR: {template: "{source} is used for {target}"}
  LOCATED_IN: {template: "{source} is located in {target}"}
  PART_OF: {template: "{source} is part of {target}"}
  WORKED_ON: {template: "{source} worked on {target}"}
  HAS: {template: "{source} has {target}"}
  IS_A: {template: "{source} is a {target}"}
  BORN_IN: {template: "{source} was born in {target}"}
  DIED_IN: {template: "{source} died in {target}"}
  HAS_ALIAS: {template: "{source} is also called {target}"}

rules:
  - no_self_loops
