- insert:
    - id: gangway
      name: dsh-gangway
