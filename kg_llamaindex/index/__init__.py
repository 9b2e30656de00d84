"""The front door: EvidenceGraphIndex."""
