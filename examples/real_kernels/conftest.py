import os

# Triton reads this when it is first imported, which any of these libraries may do.
os.environ["TRITON_INTERPRET"] = "1"
