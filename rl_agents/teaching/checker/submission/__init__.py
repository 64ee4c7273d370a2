"""Reading a student's file, finding the code in it, and calling that code as it was written."""
