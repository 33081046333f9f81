"""Checks on two samples: did they move, did a column break, did a learner collapse?"""
