"""The one estimator. ``assess`` and each window of ``monitor`` take these steps, for both tasks:

    reference = fit_reference(schema, sources, settings)        # our learners, cross-fitted on the source
    comparison = Comparison.of(reference, target)               # what can be seen of the shift
    belief = infer(comparison, stacker, outputs)                # a mixture of explanations: a prior on the labels
    belief = belief.update(evidence)                            # the posterior, given any labels or known means
    draws = belief.sample(rng)                                  # equally likely labellings of the target
    metrics = estimate(scorer, draws, source, rng)              # each metric's value and interval

``adapt`` takes them over learners that can be saved, and ends in ``Belief.to_model`` and ``estimate_change``.
``compare`` takes them for the stack of its models (``committee``) or their votes (``unsourced``): see ``gains``.
``difference`` holds the only other way from labels to a metric, which does not rest on the belief.
"""
