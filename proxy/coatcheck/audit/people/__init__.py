"""Erasure and access by person.

    index      every request with its end user, and every stored turn's conversation
    part       one person's branch of a conversation
    selection  which of those are one person's, given an end user or a conversation
    about      the same, given a value
    erasure    what can go without harm to anyone else, and what remains
    subject    what is held, and who received it

Nothing in the store is filed by person, so each of these reads all of it once.
"""
