"""Write students.csv: a synthetic class, made so that the methods disagree. No one in it is real.

python examples/make_students.py > examples/students.csv
"""

import numpy as np

SIZE = 48
PLANTED = {
    6: (31, 27, 2.0),  # three weak students: the box plot's outliers, but close to the line
    18: (34, 32, 3.5),
    40: (37, 30, 1.5),
    11: (58, 90, 7.0),  # ordinary in each exam, odd as a pair
}


def students():
    random = np.random.default_rng(4)
    midterm = random.normal(72, 9, SIZE)
    final = midterm + random.normal(0, 4, SIZE)
    hours = (midterm - 30) / 6 + random.normal(0, 1.2, SIZE)
    rows = [
        [round(a), round(b), round(c, 1)] for a, b, c in zip(midterm, final, hours, strict=True)
    ]
    for place, values in PLANTED.items():
        rows[place] = list(values)
    rows[26][2] = round(rows[26][2] * 10)  # a slipped decimal point
    rows[33][1] = ""  # missed the exam
    return rows


if __name__ == "__main__":
    print("student,section,midterm,final,hours")
    for number, row in enumerate(students(), 1):
        print(f"S{number:02}", "AB"[number > SIZE // 2], *row, sep=",")
