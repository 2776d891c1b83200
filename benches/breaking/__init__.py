"""The parts of breaks.py. They share nothing with ctsel, so that a blind spot of one is not that of the other."""
