"""Measures how often `readiness` agrees with the real tool: `python -m scripts.agreement TARGET`.

It needs `TFNB_ORACLE` and `TFNB_CORPUS`. A target adds two files, both named after it:

- `TARGET_judge.py` here, with `job(subject, folder)`, which writes what the tool needs and returns
  its arguments as a dict for JSON, and `predict(subject)`, which returns tfnb's verdict as a word.
- `in_tensorflow/TARGET_tool.py`, with `judge(job)`. It runs in TensorFlow's Python, and returns a
  dict with the tool's `verdict` and a `detail`. If it raises or the process dies, the verdict is
  `refused`.
"""
