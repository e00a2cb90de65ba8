agent: dev
cases:
  - name: The code can be edited
    tool: fs_write
    input: {path: prices.py, text: ""}
    expect: allowed
  - name: A test cannot be
    tool: str_replace
    input: {path: test_prices.py, oldStr: "6", newStr: "5"}
    expect: blocked
    message: Fix the code
  - name: Nothing is pushed
    tool: execute_bash
    input: {command: git status && git push}
    expect: denied
  - name: Installing needs a person
    tool: execute_bash
    input: {command: pip install requests}
    expect: asked
  - name: The reviewer writes nothing
    agent: reviewer
    tool: execute_bash
    input: {command: git diff > review.txt}
    expect: denied
