"""An Airflow 3 DAG. The task fails if a model, a delivery or an output does, and a retry catches up."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG("shiftgauge", schedule="@hourly", catchup=False, max_active_runs=1):
    BashOperator(
        task_id="run",
        bash_command="/srv/shiftgauge/.venv/bin/shiftgauge run /srv/monitoring/shiftgauge.toml",
        env={"SHIFTGAUGE_NOTIFY": "{{ var.value.shiftgauge_notify_secret }}"},
        append_env=True,
        retries=2,
    )
