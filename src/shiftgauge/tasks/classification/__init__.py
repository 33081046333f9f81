"""The label is a class: a multinomial logit model of how the target departs from the source."""
