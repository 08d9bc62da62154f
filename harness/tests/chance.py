# For a target's source. All the processes of a test draw from one seeded sequence, so a rare
# fault cannot stay away, and a fresh process does not repeat the draws of the one before.
BY_CHANCE = """
import random
def by_chance(rate):
    with open("draws", "ab", buffering=0) as draws:
        draws.write(b".")
        return random.Random(draws.tell()).random() < rate
"""
