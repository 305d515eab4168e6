# What `author` starts from when there is no auxiliary model. Every case and passage here is model-written.
question_answering:
  suits: Answer questions from our documents, manuals, policies, FAQ or knowledge base; search and retrieve facts.
  scorer: f1
  corpus:
    - {text: Orders placed before 2 pm leave the warehouse the same day. Standard delivery takes three working days.}
    - {text: Unused items can be returned within 30 days. The refund goes back to the original payment card.}
    - {text: The warranty lasts two years and covers faulty parts. It does not cover water damage.}
    - {text: Support is open from 8 am to 6 pm on weekdays. At weekends we answer by email only.}
  cases:
    - {input: "How long does standard delivery take?", expected: three working days}
    - {input: "By when must I order for it to leave the same day?", expected: before 2 pm}
    - {input: "How long do I have to return an unused item?", expected: 30 days}
    - {input: "Where does my refund go?", expected: the original payment card}
    - {input: "How long does the warranty last?", expected: two years}
    - {input: "How do you answer at weekends?", expected: by email}
classification:
  suits: Classify, label, tag, triage, sort or route messages, emails and tickets into categories, intents or teams.
  scorer: exact
  corpus:
    - {text: I was charged twice for my subscription, label: billing}
    - {text: Please send the invoice for last month, label: billing}
    - {text: I want a refund for this payment, label: billing}
    - {text: My parcel has not arrived yet, label: shipping}
    - {text: Can I change the delivery address of an order, label: shipping}
    - {text: The tracking number does not work, label: shipping}
    - {text: I forgot my password and cannot log in, label: account}
    - {text: How do I change the email on my profile, label: account}
    - {text: Please delete my account, label: account}
    - {text: The app crashes when I open it, label: technical}
    - {text: The page shows an error after the update, label: technical}
    - {text: Uploading a photo is very slow, label: technical}
  cases:
    - {input: There is a second charge on my invoice, expected: billing}
    - {input: When will the refund reach me, expected: billing}
    - {input: Where is my parcel, expected: shipping}
    - {input: The courier left it with a neighbour, expected: shipping}
    - {input: The password reset link has expired, expected: account}
    - {input: Someone else is signed in as me, expected: account}
    - {input: I get an error when saving, expected: technical}
    - {input: The screen freezes on start-up, expected: technical}
tool_agent:
  suits: An agent that takes actions with tools and APIs, to look up records, book, schedule, check status or query systems.
  scorer: contains
  cases:
    - {input: "Has order 1042 been sent?", expected: shipped, stubs: {lookup: "Order 1042: shipped"}}
    - {input: "What is the state of order 2210?", expected: cancelled, stubs: {lookup: "Order 2210: cancelled"}}
    - {input: "When is booking B7?", expected: Friday, stubs: {lookup: "Booking B7: Friday at 10:00"}}
    - {input: "How many blue mugs are in stock?", expected: "18", stubs: {lookup: "Blue mug: 18 in stock"}}
  stubs:
    tools.py: {lookup: query}
own_function:
  suits: Test or wrap my own existing Python function, script or code, which extracts, converts, reviews or computes something.
  scorer: contains
  cases:
    - {input: A typical input, expected: its right answer}
    - {input: An awkward input, expected: the right answer to that}
  stubs:
    agent.py: {run: input}
