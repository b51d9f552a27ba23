"""Files for tfcompile, TensorFlow's ahead-of-time compiler."""
