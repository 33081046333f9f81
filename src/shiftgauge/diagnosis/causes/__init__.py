"""Why a metric dropped: what changed, what each change costs, and the drop split between them."""
