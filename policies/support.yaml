# For assistants that talk to customers or to support staff.

kinds:  # the model sees the last four digits, so that it can ask "the card ending in 1111?"
  card: {hint: true}
  iban: {hint: true}

restore:
  text: [email, phone, address, person, birth_date]  # the reader sees these
  links: [secret, email, phone]  # and these in a link that the model has only copied, such as a reset link
