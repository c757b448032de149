# Pseudonymises people's names and birth dates too. The data is still personal data.

kinds:
  person: token
  birth_date: token
