//! What ctsel knows of each programming language.
