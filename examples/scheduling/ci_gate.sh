#!/bin/sh
# Steps for any CI system. Each fails the job with status 1 on its verdict, and with 2 on bad input.
set -e

# Promote a model only if it beats the one in production on recent rows.
shiftgauge compare held_out.csv --target recent.csv --label y --score old=p_old --score new=p_new --fail-unless-better

# Release nothing while a monitored model is harmful. Cache shiftgauge-state/ between jobs, or each starts afresh.
shiftgauge run --fail-if-harmful
