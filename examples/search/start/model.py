"""The candidate: it writes its guesses at a curve for x = 0.00, 0.01, ... 0.99."""

SLOPE = 0.0

with open("guesses.txt", "w") as file:
    file.writelines(f"{SLOPE * i / 100}\n" for i in range(100))
