import os

# Tests run side by side, so each keeps to one thread. Child processes inherit this.
os.environ.setdefault("OMP_NUM_THREADS", "1")
