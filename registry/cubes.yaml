# The 25 mega-cubes. docs/files.md has the format. After an edit, run `metaevo registry render`.
#
# The names, and the tiers and waves without a comment, come from the program's plan. The rest is a model's reading:
# - Every scope and question is model-written, from little more than the name. Routing reads them, so rewrite them
#   in the words that your own research uses.
# - The plan lists Serenity in tier 1 and CC-DJ in tier 5, and neither is a cube. Serenity is taken to be an app of
#   cube 7, and CC-DJ to be part of cube 1.
# - The plan gives twelve cubes no wave. The two that the learning loop rests on are in wave 1, and the others wait for
#   the factory in wave 4.
# - Every status is queued, because a new program has no output yet. When a cube has some, name it under `anchors` and
#   make the status partial or backfilled.

cubes:
  - id: 1
    name: Unified Motion Intelligence
    scope: >-
      Body movement as a signal: pose tracking, accelerometer and wearable data, gesture and trick recognition, and
      music or visuals that respond to dance and sport.
    question: Can one motion model serve every app that senses how a body moves?
    tier: 5
    wave: 4  # a reading
    status: queued

  - id: 2
    name: Creative Content Platform
    scope: >-
      Producing and publishing media: video editing, posts, newsletters and podcasts, the editorial calendar, and
      distribution to social channels and their audiences.
    question: What single pipeline takes a piece of content from draft to every channel?
    tier: 1
    wave: 3
    status: queued

  - id: 3
    name: Voice Intelligence Mesh
    scope: >-
      Spoken interfaces: speech recognition, transcription, wake words, speaker identification, speech synthesis and
      voice commands across devices.
    question: How does a spoken request reach the right agent from any microphone, quickly?
    tier: 3
    wave: 4  # a reading
    status: queued

  - id: 4
    name: Agent Economics
    scope: >-
      What agents cost and earn: token spend, model pricing, budgets, quotas and rate limits, and choosing a cheaper
      model when it is good enough.
    question: How is a limited budget divided among agents by the value of their work?
    tier: 4
    wave: 4  # a reading
    status: queued

  - id: 5
    name: Knowledge Lifecycle
    scope: >-
      How written knowledge is captured, reviewed, kept fresh and retired: notes, wikis, documentation, decision
      records and lessons learned, with their owners and provenance.
    question: How does a lesson become trusted knowledge, and how is it retired when it goes out of date?
    tier: 3
    wave: 1  # a reading
    status: queued

  - id: 6
    name: Multi-Agent Protocol
    scope: >-
      How agents talk to each other: message formats, the event bus and its transport, task hand-off, delegation,
      acknowledgements and delivery guarantees.
    question: What one transport and message envelope can every agent use?
    tier: 2
    wave: 2
    status: queued

  - id: 7
    name: App Fleet Lifecycle
    scope: >-
      Building and shipping many mobile and desktop apps: shared templates, code signing, beta testing, app store
      review, releases, and when an app graduates or is retired.
    question: What path takes an app from prototype to release to retirement without manual steps?
    tier: 1
    wave: 3
    status: queued

  - id: 8
    name: Comp-Core Production Map
    scope: >-
      The core backend services and what runs in production: the service catalogue, canonical source repositories,
      versions, deployments and the dependencies between services.
    question: Which code is running where, and what breaks if it stops?
    tier: 2
    wave: 2
    status: queued

  - id: 9
    name: Creative Intelligence Triad
    scope: >-
      Generating, critiquing and refining ideas with models: brainstorming, divergent exploration, story and concept
      development, and judging novelty and taste.
    question: How do a generator, a critic and a synthesiser work as one creative process?
    tier: 3
    wave: 3
    status: queued

  - id: 10
    name: CRM + Revenue Pipeline
    scope: >-
      Winning and keeping customers: leads, outreach, sales deals, contact records, subscriptions, invoices, payments
      and churn.
    question: How does a lead become paid revenue with one record of the customer?
    tier: 1
    wave: 3
    status: queued

  - id: 11
    name: Observability + Healing
    scope: >-
      Knowing that systems are healthy and restoring them when they are not: logs, metrics, traces, alerts, incidents,
      health checks, automatic restarts and rollbacks.
    question: Which outages can be detected and repaired without waking a person?
    tier: 2  # a reading: the plan gives none
    wave: 2
    status: queued

  - id: 12
    name: OpenClawHub Next Gen
    scope: >-
      The operator's hub app: a dashboard and chat console from which a person starts agents, follows their work, gets
      notifications and approves actions.
    question: What does a person need on one screen to direct all the agents?
    tier: 4
    wave: 3
    status: queued

  - id: 13
    name: Mesh Infrastructure
    scope: >-
      The machines and the private network that joins them: hosts, cloud VMs, VPN, DNS, storage, file sync, backups,
      provisioning and failover.
    question: What one map describes every host and link, and stays true?
    tier: 2
    wave: 2
    status: queued

  - id: 14
    name: Data Harness Intelligence
    scope: >-
      The learning loop and its data: recording agent trajectories with their outcomes, skill labels and user
      corrections, reward signals, evaluation sets, and exporting training data for fine-tuning.
    question: Can the system see whether its runs succeeded, and learn from that?
    tier: 3
    wave: 1  # a reading
    status: queued

  - id: 15
    name: Design Intelligence
    scope: >-
      Visual and interaction design: design systems, interface components, colour, typography, layout, accessibility
      and brand consistency.
    question: How do generated interfaces stay consistent with one design language?
    tier: 5
    wave: 4  # a reading
    status: queued

  - id: 16
    name: Philosophical Meta-Decision
    scope: >-
      How decisions are made: values, ethics, reasoning under uncertainty, trade-offs between goals, cognitive bias,
      and looking back on past choices.
    question: By what principles does the program choose what to do and what to refuse?
    tier: 6
    wave: 4  # a reading
    status: queued

  - id: 17
    name: Pane Orchestration
    scope: >-
      Running many coding agents in terminal panes: tmux sessions, spawning and scheduling workers, finding idle or
      stuck panes, and recovering their context.
    question: What one scheduler decides which pane does which task?
    tier: 4
    wave: 2
    status: queued

  - id: 18
    name: Graph + Vector Intelligence
    scope: >-
      Retrieval and memory for language models: embeddings, vector and keyword search, knowledge graphs, ranking
      passages, and retrieval-augmented answers that hold up when a search misses or returns noise.
    question: What one retrieval substrate gives every agent the right context, even when a search goes wrong?
    tier: 2
    wave: 2
    status: queued

  - id: 19
    name: Discovery + Trend Intelligence
    scope: >-
      Watching the outside world: crawling news, feeds, videos and new papers, spotting emerging trends, and tracking
      markets and competitors.
    question: Which outside signals deserve attention, and how early can they be seen?
    tier: 4
    wave: 4  # a reading
    status: queued

  - id: 20
    name: Security + Credentials
    scope: >-
      Protecting systems and secrets: API keys, passwords, credential rotation, authentication, access control, audit
      logs, vulnerabilities and intrusion detection.
    question: Who can use which secret, and would a leak be noticed?
    tier: 6
    wave: 2
    status: queued

  - id: 21
    name: B2B Product Suite
    scope: >-
      Software sold to businesses: multi-tenant products for shops, cafés and wholesalers, with ordering, inventory,
      point of sale, client onboarding and service agreements.
    question: Which shared parts let one platform serve many business clients?
    tier: 5
    wave: 4  # a reading
    status: queued

  - id: 22
    name: Exo Cluster Intelligence
    scope: >-
      Running large models on a local cluster: distributed inference, sharding across GPUs and devices, quantisation,
      memory limits and serving throughput.
    question: When is inference on our own hardware better than a hosted model?
    tier: 6
    wave: 4  # a reading
    status: queued

  - id: 23
    name: Developer Tooling
    scope: >-
      The programmer's tools: command-line utilities, editor plug-ins, git hooks, linters, code review, test runners,
      build systems and continuous integration.
    question: Which small set of tools should every repository share?
    tier: 6
    wave: 4  # a reading
    status: queued

  - id: 24
    name: Dream Journal + Garden
    scope: >-
      Personal journalling and idea incubation: recording dreams, moods and reflections, and tending half-formed
      thoughts as seeds that grow, cross and bloom into projects.
    question: How does a passing thought ripen into something worth building?
    tier: 6
    wave: 3
    status: queued

  - id: 25
    name: Vision + Camera Stack
    scope: >-
      Cameras and computer vision: video capture and streaming, object and face detection, image classification, OCR
      and scene understanding on the device.
    question: What one capture and detection pipeline can every camera feature use?
    tier: 5
    wave: 4  # a reading
    status: queued
