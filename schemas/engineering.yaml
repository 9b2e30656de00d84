name: engineering
description: Internal documentation of products, services and the teams behind them.

entities:
  PRODUCT: Something offered to users or customers
  SERVICE:
    description: A running system, such as an API or a job
    synonyms: [microservice, API, application, system]
    compatible_with: PRODUCT
  COMPONENT:
    description: A module, library, queue or data store within a system
    synonyms: [module, library, package]
    compatible_with: PRODUCT
  TECHNOLOGY:
    description: A language, framework, database, protocol or tool made elsewhere
    synonyms: [programming language, framework, tool]
  TEAM:
    description: A team, group or department
    synonyms: [squad, organization]
  PERSON:
    description: A human being
    synonyms: [engineer]
  ENVIRONMENT: A cluster, region or stage where software runs

# A -> B beside B -> A is valid, so none of these is symmetric or acyclic.
relations:
  MAINTAINED_BY:
    description: Who owns it and looks after it
    source: [PRODUCT, SERVICE, COMPONENT, TECHNOLOGY, ENVIRONMENT]
    target: [TEAM, PERSON]
    template: "{source} is maintained by {target}"
    cues: [maintain, maintainer, own, owner, responsible, look after, manage, operate, support]
    synonyms: [OWNED_BY]
  BUILT_WITH:
    description: What it is written in or on
    source: [PRODUCT, SERVICE, COMPONENT]
    target: [TECHNOLOGY]
    template: "{source} is built with {target}"
    cues: [build, write, implement, base on, develop]
    synonyms: [WRITTEN_IN]
    displaces: [USES]
  USES:
    description: Makes use of it
    source: [PRODUCT, SERVICE, COMPONENT, TEAM, PERSON]
    target: [PRODUCT, SERVICE, COMPONENT, TECHNOLOGY]
    template: "{source} uses {target}"
    cues: [use, adopt, through, via]
  DEPENDS_ON:
    description: Cannot work without it
    source: [PRODUCT, SERVICE, COMPONENT, TECHNOLOGY]
    target: [PRODUCT, SERVICE, COMPONENT, TECHNOLOGY]
    template: "{source} depends on {target}"
    cues: [depend, dependency, require, need, rely]
    displaces: [USES]
  CALLS:
    description: Sends it requests or messages
    source: [PRODUCT, SERVICE, COMPONENT]
    target: [PRODUCT, SERVICE, COMPONENT]
    template: "{source} calls {target}"
    cues: [call, request, send, publish, query, invoke, talk to]
    displaces: [USES]
  STORES_DATA_IN:
    description: Keeps its data there
    source: [PRODUCT, SERVICE, COMPONENT]
    target: [SERVICE, COMPONENT, TECHNOLOGY]
    template: "{source} stores data in {target}"
    cues: [store, persist, save, cache, keep]
    displaces: [USES]
  RUNS_ON:
    description: Where it is deployed
    source: [PRODUCT, SERVICE, COMPONENT]
    target: [ENVIRONMENT, TECHNOLOGY]
    template: "{source} runs on {target}"
    cues: [run, deploy, host]
    displaces: [USES]
  PART_OF:
    description: Is contained in it
    source: [PRODUCT, SERVICE, COMPONENT, TEAM, ENVIRONMENT]
    target: [PRODUCT, SERVICE, COMPONENT, TEAM, ENVIRONMENT]
    template: "{source} is part of {target}"
    cues: [part, include, contain, consist, belong, comprise]
  REPLACES:
    description: Takes its place
    source: [PRODUCT, SERVICE, COMPONENT, TECHNOLOGY]
    target: [PRODUCT, SERVICE, COMPONENT, TECHNOLOGY]
    template: "{source} replaces {target}"
    cues: [replace, supersede, migrate, successor]
  MEMBER_OF:
    description: Belongs to the team
    source: [PERSON]
    target: [TEAM]
    template: "{source} is a member of {target}"
    cues: [member, join, work, belong, engineer]
  LEADS:
    description: Heads the team
    source: [PERSON]
    target: [TEAM]
    template: "{source} leads {target}"
    cues: [lead, head, manage, manager]

rules:
  - no_self_loops
  - endpoint_types
  - evidence: {unsure: flag}
  - negation: {unsure: flag}
  - hedges: {unsure: flag}
  - most_specific
