models:
  - name: int_bred_horses
    description: One row per horse whose sire or dam had a record by its sale day, whether a catalogue lists it or not.
