"""The tables that each format added, with their columns and keys. To change one, add a step to `migrations.py`.

The tenant leads every key. DuckDB leaves the keys out, since they would slow every checkpoint; rows stay unique there
because writes run one at a time. A key that is only a list of columns is a plain index.
"""

FORMAT_1 = {
    "graphpalace": (
        """
        format_version INTEGER NOT NULL,
        hash_key BYTEA NOT NULL,            -- hides the tenants' names in tombstones and cache files
        embedder TEXT,
        probes BYTEA,                       -- the embedder's float32 vectors for the probe sentences
        generation INTEGER NOT NULL         -- counts changes of embedder
        """,
    ),
    "tenants": (
        """
        tenant TEXT NOT NULL,
        epoch BIGINT NOT NULL,              -- random; a cache from another epoch is thrown away
        seq BIGINT NOT NULL                 -- the number of the tenant's latest change
        """,
        "PRIMARY KEY (tenant)",
    ),
    "drawers": (
        """
        tenant TEXT NOT NULL,
        collection TEXT NOT NULL,
        seq BIGINT NOT NULL,                -- the change that wrote this row; an edit writes a new row
        first_seq BIGINT NOT NULL,          -- the change that made the drawer
        id TEXT NOT NULL,
        kind TEXT NOT NULL,
        content BYTEA NOT NULL,             -- UTF-8; a text column could not hold every string
        wing TEXT NOT NULL,
        room TEXT NOT NULL,
        happened_at BIGINT NOT NULL,        -- times are microseconds since 1970, UTC
        created_at BIGINT NOT NULL,
        updated_at BIGINT NOT NULL,
        expires_at BIGINT,
        metadata TEXT NOT NULL,             -- JSON
        pinned BOOLEAN NOT NULL,
        importance DOUBLE PRECISION NOT NULL,
        superseded_by TEXT,
        conversation TEXT,
        ordinal INTEGER,
        message_id TEXT,
        role TEXT,
        speaker TEXT,
        fingerprint TEXT,                   -- recognises the same note or message when it is sent again
        room_inferred BOOLEAN NOT NULL,     -- the palace chose the room
        passages BYTEA,                     -- int32 start, end, number of terms and traits; NULL if not searchable
        terms BYTEA,                        -- uint32 hashes
        vectors BYTEA,                      -- float16, a row for each passage
        generation INTEGER NOT NULL         -- of the embedder that made the vectors; 0 while there are none
        """,
        "PRIMARY KEY (tenant, seq)",
        "UNIQUE (tenant, collection, id)",
        "(tenant, collection, fingerprint)",
        "(tenant, collection, conversation, ordinal)",
        "(tenant, collection, superseded_by) WHERE superseded_by IS NOT NULL",
        "(tenant, collection, expires_at) WHERE expires_at IS NOT NULL",
        "(tenant, collection, generation) WHERE passages IS NOT NULL",
    ),
    "removals": (
        """
        tenant TEXT NOT NULL,
        collection TEXT NOT NULL,
        seq BIGINT NOT NULL,
        removed_seq BIGINT NOT NULL
        """,
        "PRIMARY KEY (tenant, seq, removed_seq)",
    ),
    # Keyed hashes only, so that even an erased tenant's name is gone.
    "tombstones": (
        """
        tenant TEXT NOT NULL,
        hash_key BYTEA NOT NULL,            -- of the other hashes; one that came in an export has its own
        conversation TEXT NOT NULL,
        ordinal INTEGER NOT NULL,
        drawer TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        hour TEXT NOT NULL                  -- of the fingerprint with the hour in which it was said
        """,
        "(tenant, conversation)",
        "(tenant, drawer)",
        "(tenant, fingerprint)",
    ),
    "lessons": (
        """
        tenant TEXT NOT NULL,
        collection TEXT NOT NULL,
        id TEXT NOT NULL,                   -- a hash of the collection, the drawer and the query
        seq BIGINT NOT NULL,
        drawer TEXT NOT NULL,
        judged BIGINT NOT NULL,             -- a checksum of the drawer's text; the lesson lapses if that changes
        asked_at BIGINT NOT NULL,           -- what a "yesterday" in the query counts back from
        query_hash TEXT NOT NULL,
        query BYTEA NOT NULL,
        vector BYTEA NOT NULL,
        generation INTEGER NOT NULL,
        weight DOUBLE PRECISION NOT NULL,   -- from -1, misleading, to 1, useful, as it was at given_at
        given_at BIGINT NOT NULL
        """,
        "PRIMARY KEY (tenant, id)",
    ),
    # The pheromones on a node or an edge, as they were at marked_at.
    "marks": (
        """
        tenant TEXT NOT NULL,
        id TEXT NOT NULL,                   -- a hash of the next three
        source TEXT NOT NULL,
        target TEXT NOT NULL,
        edge TEXT NOT NULL,
        exploitation DOUBLE PRECISION NOT NULL,
        exploration DOUBLE PRECISION NOT NULL,
        success DOUBLE PRECISION NOT NULL,
        traversal DOUBLE PRECISION NOT NULL,
        recency DOUBLE PRECISION NOT NULL,
        marked_at BIGINT NOT NULL
        """,
        "PRIMARY KEY (tenant, id)",
    ),
    "claims": (
        """
        tenant TEXT NOT NULL,
        id TEXT NOT NULL,                   -- a hash of the triple, its start and its source
        subject TEXT NOT NULL,
        predicate TEXT NOT NULL,
        object TEXT NOT NULL,
        confidence DOUBLE PRECISION NOT NULL,
        valid_from BIGINT,
        valid_to BIGINT,                    -- only a stated end; the end that a later fact brings is derived
        exclusive BOOLEAN,                  -- NULL follows the predicate's other claims
        statement_type TEXT NOT NULL,
        source TEXT,                        -- the id of a memory
        recorded_at BIGINT NOT NULL,
        retracted_at BIGINT,
        first_seq BIGINT NOT NULL,
        seq BIGINT NOT NULL
        """,
        "PRIMARY KEY (tenant, id)",
        "(tenant, source)",
    ),
    "mentions": (
        """
        tenant TEXT NOT NULL,
        drawer TEXT NOT NULL,
        name TEXT NOT NULL,
        quoted BOOLEAN NOT NULL,            -- the text had the name, so the mention lapses if an edit removes it
        seq BIGINT NOT NULL
        """,
        "PRIMARY KEY (tenant, seq)",
        "(tenant, drawer)",
    ),
    "aliases": (
        """
        tenant TEXT NOT NULL,
        alias TEXT NOT NULL,
        entity TEXT NOT NULL,
        seq BIGINT NOT NULL
        """,
        "PRIMARY KEY (tenant, seq)",
    ),
    "tunnels": (
        """
        tenant TEXT NOT NULL,
        source_wing TEXT NOT NULL,
        source_room TEXT NOT NULL,
        target_wing TEXT NOT NULL,
        target_room TEXT NOT NULL,
        joined BOOLEAN NOT NULL,            -- false keeps a derived tunnel away
        label BYTEA NOT NULL,
        seq BIGINT NOT NULL
        """,
        "PRIMARY KEY (tenant, seq)",
    ),
    # The wings and rooms that were declared; the rest are derived.
    "places": (
        """
        tenant TEXT NOT NULL,
        wing TEXT NOT NULL,
        room TEXT NOT NULL,                 -- empty for the wing itself
        kind TEXT NOT NULL,
        description BYTEA NOT NULL,
        seq BIGINT NOT NULL
        """,
        "PRIMARY KEY (tenant, seq)",
    ),
    # A room that was renamed or merged into another.
    "redirects": (
        """
        tenant TEXT NOT NULL,
        wing TEXT NOT NULL,
        room TEXT NOT NULL,
        target_wing TEXT NOT NULL,
        target_room TEXT NOT NULL,
        made_at BIGINT NOT NULL,
        inferred BOOLEAN NOT NULL,          -- the palace had named the room, from its messages' words
        renamed BOOLEAN NOT NULL,           -- the target was new
        seq BIGINT NOT NULL
        """,
        "PRIMARY KEY (tenant, seq)",
    ),
    # The drawers that a redirected room had, so that they can go back.
    "moves": (
        """
        tenant TEXT NOT NULL,
        wing TEXT NOT NULL,
        room TEXT NOT NULL,
        drawer TEXT NOT NULL,
        inferred BOOLEAN NOT NULL
        """,
        "(tenant, drawer)",
    ),
    "proposals": (
        """
        tenant TEXT NOT NULL,
        id TEXT NOT NULL,                   -- a hash of the kind and the two ends
        kind TEXT NOT NULL,
        first_wing TEXT NOT NULL,           -- empty unless the ends are rooms
        first_name TEXT NOT NULL,           -- a room's name, or the id of a drawer or a fact
        second_wing TEXT NOT NULL,
        second_name TEXT NOT NULL,
        score DOUBLE PRECISION NOT NULL,
        drawers TEXT NOT NULL,              -- JSON: the id of each drawer that it rests on, with a checksum
        numbers TEXT NOT NULL,              -- JSON: what was measured
        found_at BIGINT NOT NULL,
        status TEXT NOT NULL,
        kept TEXT,                          -- which end stayed, if it was applied
        decided_at BIGINT,
        seq BIGINT NOT NULL
        """,
        "PRIMARY KEY (tenant, id)",
    ),
    # A cache: the shelves that the swarm has inspected lately.
    "footprints": (
        """
        tenant TEXT NOT NULL,
        shelf TEXT NOT NULL,
        seen_at BIGINT NOT NULL
        """,
        "PRIMARY KEY (tenant, shelf)",
    ),
}

FORMAT_2 = {
    # What the model was given with one user message.
    "given": (
        """
        tenant TEXT NOT NULL,
        id TEXT NOT NULL,
        chat TEXT NOT NULL,                 -- the id of the chat's first row; a chat's rows expire together
        conversation TEXT NOT NULL,
        channel TEXT NOT NULL,              -- tells two readers of one conversation apart
        turn TEXT NOT NULL,                 -- a keyed hash of the history up to the message
        question TEXT NOT NULL,             -- a keyed hash of the message; empty if it was private
        prefix TEXT NOT NULL,               -- a keyed hash of the memory that its replies saw; empty if unknown
        title TEXT NOT NULL,
        opens BOOLEAN NOT NULL,             -- it had the chat's opening
        given_at BIGINT NOT NULL,
        seq BIGINT NOT NULL
        """,
        "PRIMARY KEY (tenant, id)",
        "(tenant, turn)",
        "(tenant, conversation)",
    ),
    "given_items": (
        """
        tenant TEXT NOT NULL,
        given TEXT NOT NULL,
        number INTEGER NOT NULL,
        section TEXT NOT NULL,
        heading BYTEA NOT NULL,
        line BYTEA NOT NULL,
        collection TEXT,                    -- NULL unless the source is a drawer
        source TEXT,                        -- the id of a drawer or a fact; NULL for a plugin's own text
        checksum BIGINT NOT NULL,           -- of the drawer's text
        hit BYTEA,                          -- JSON: how search found it
        shared_by TEXT                      -- the source's tenant, if that is another
        """,
        "PRIMARY KEY (tenant, given, number)",
        "(tenant, source)",
    ),
    "cursors": (
        """
        tenant TEXT NOT NULL,
        job TEXT NOT NULL,
        done TEXT NOT NULL                  -- JSON: the ranges of changes that the job has been through
        """,
        "PRIMARY KEY (tenant, job)",
    ),
    # The vectors that a long drawer has so far. They move into its row when they are complete.
    "partial_vectors": (
        """
        tenant TEXT NOT NULL,
        drawer_seq BIGINT NOT NULL,
        generation INTEGER NOT NULL,
        upto INTEGER NOT NULL,              -- the number of passages that are done with this part
        vectors BYTEA NOT NULL
        """,
        "PRIMARY KEY (tenant, drawer_seq, generation, upto)",
    ),
    # A cache: the user's sentences that last, or that tell of a change.
    "statements": (
        """
        tenant TEXT NOT NULL,
        drawer TEXT NOT NULL,
        checksum BIGINT NOT NULL,           -- of the drawer's text
        start INTEGER NOT NULL,             -- in characters
        stop INTEGER NOT NULL,
        label TEXT NOT NULL,
        score DOUBLE PRECISION NOT NULL,
        vector BYTEA NOT NULL,              -- float16
        generation INTEGER NOT NULL,
        seq BIGINT NOT NULL
        """,
        "PRIMARY KEY (tenant, seq)",
        "(tenant, drawer)",
    ),
    # The profile's entries that the user has removed or restored.
    "profile_choices": (
        """
        tenant TEXT NOT NULL,
        drawer TEXT NOT NULL,
        entry TEXT NOT NULL,                -- a hash of its words
        kept BOOLEAN NOT NULL,
        seq BIGINT NOT NULL
        """,
        "PRIMARY KEY (tenant, seq)",
        "(tenant, drawer)",
    ),
    # The drawers that a request in a chat keeps out of prompts.
    "forgotten": (
        """
        tenant TEXT NOT NULL,
        request TEXT NOT NULL,              -- a hash of the id of the message that asked
        drawer TEXT NOT NULL,
        asks BOOLEAN NOT NULL,              -- this drawer is that message
        hidden BOOLEAN NOT NULL,            -- false once the request is undone
        seq BIGINT NOT NULL
        """,
        "PRIMARY KEY (tenant, seq)",
        "(tenant, drawer)",
    ),
}
