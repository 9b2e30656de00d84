"""The schema file, its Literal types and the reply models made from them."""
