"""What users call: the estimators, and the driver of a device. Only `public.py` needs scikit-learn."""
