"""The language-neutral tree that front ends produce and the evaluator runs."""
