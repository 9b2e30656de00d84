# NEO4J_PASSWORD=<eight characters or more> docker compose up -d
services:
  neo4j:
    image: neo4j:5.26-community
    ports:
      - "127.0.0.1:7687:7687"
      - "127.0.0.1:7474:7474"
    environment:
      NEO4J_AUTH: "neo4j/${NEO4J_PASSWORD:?Set NEO4J_PASSWORD to eight characters or more}"
      NEO4J_dbms_usage__report_enabled: "false"
    volumes:
      - data:/data

volumes:
  data:
