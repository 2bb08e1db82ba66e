"""What the five-part evaluation plants in a palace. A model wrote all of it, so its labels are model-labelled."""

SYLLABLES = "bar dov fen gal hes jor kel lum mar nis orv pel ras sol tav ulm ver wen yar zel".split()

LINKS = [
    "I heard that {} shares an office with {}.",
    "Last spring {} sold a van to {}.",
    "It turns out {} is a cousin of {}.",
    "These days {} rents a garage from {}.",
    "At college {} was tutored by {}.",
    "For years {} did the accounts for {}.",
]

ASIDES = [
    "I ran into {} at the post office.",
    "Apparently {} has a bad cold this week.",
    "We should send {} a birthday card.",
    "I still owe {} a phone call.",
    "It seems {} is well connected in town.",
]

# For each predicate that has one value at a time: two ways to state it, and some values.
ATTRIBUTES = {
    "born_in": (["I think {} was born in {}.", "The birthplace of {} is {}."], ["Ghent", "Turku", "Graz", "Split"]),
    "blood_type": (["The card says {} has blood type {}.", "We know {} is group {}."], ["A", "B", "AB", "O"]),
    "birth_year": (["I was told {} was born in {}.", "The birth year of {} is {}."], ["1971", "1978", "1984", "1990"]),
    "eye_colour": (["I recall {} has {} eyes.", "The eyes of {} are {}."], ["blue", "brown", "green", "grey"]),
}
CITIES = ["Leeds", "Porto", "Malmo", "Lyon", "Brno"]
LANGUAGES = ["Dutch", "Polish", "Greek", "Finnish"]

# Each subject has two rooms of three notes, which share no room name and no proper name.
SUBJECTS = [
    {
        "hives": [
            "The second hive swarmed before we could add a super.",
            "Treat the colonies for varroa mites after the harvest.",
            "The queen is laying well, with brood on six frames.",
        ],
        "honey": [
            "We extracted eleven kilos of honey from the spring frames.",
            "Melt the wax cappings down for candles.",
            "The bees need fondant if their stores run low in winter.",
        ],
    },
    {
        "queries": [
            "The orders query does a sequential scan, so it needs an index.",
            "A long transaction held a lock on the customers table.",
            "Rewrite the report's subquery as a join.",
        ],
        "replicas": [
            "The database replica lags whenever vacuum runs.",
            "Restore last night's database dump to test the backups.",
            "The connection pool ran dry during the schema migration.",
        ],
    },
    {
        "returns": [
            "The income tax return is due at the end of the month.",
            "Claim the home office as a deductible expense.",
            "The revenue service refunded the overpaid tax.",
        ],
        "bookkeeping": [
            "Reconcile the invoices with the bank statement each quarter.",
            "Keep receipts for seven years in case of an audit.",
            "The accountant wants the depreciation schedule for the ledger.",
        ],
    },
    {
        "rigging": [
            "The mainsail halyard is chafing at the masthead.",
            "Reef early when the wind is above twenty knots.",
            "Replace the port shroud before the boat is launched.",
        ],
        "mooring": [
            "The marina moved our yacht to a deeper berth.",
            "Scrape the hull and keel, then apply antifouling.",
            "The anchor dragged at the turn of the tide.",
        ],
    },
    {
        "optics": [
            "Collimate the telescope's mirror before each session.",
            "The short eyepiece gives too much magnification in poor seeing.",
            "Align the equatorial mount on the pole star.",
        ],
        "sightings": [
            "Saw two galaxies and a globular cluster after moonset.",
            "The comet should be visible in binoculars before dawn.",
            "The planet's rings were sharp at opposition.",
        ],
    },
    {
        "pipes": [
            "The trap under the sink leaks at the compression joint.",
            "Shut the stopcock before soldering the copper pipe.",
            "The plumber cleared the blocked drain with a rod.",
        ],
        "heating": [
            "The boiler loses pressure overnight.",
            "Bleed the upstairs radiators and check their valves.",
            "The hot water cylinder needs a new thermostat.",
        ],
    },
    {
        "mash": [
            "Mash the pale malt at sixty-six degrees for an hour.",
            "Add the bittering hops when the wort boils.",
            "Roasted barley made the stout too astringent.",
        ],
        "cellar": [
            "The ale yeast stalled before final gravity.",
            "Sanitise the bottles, then prime the beer with sugar.",
            "Keep the lager cold in the keg for six weeks.",
        ],
    },
    {
        "filings": [
            "The examiner rejected the first patent claim as obvious.",
            "Search for prior art before drafting the application.",
            "The provisional filing sets our invention's priority date.",
        ],
        "licences": [
            "The licensee owes royalties on every unit sold.",
            "Our attorney sent a letter about the infringement.",
            "Renew the trademark and the design rights this year.",
        ],
    },
    {
        "teeth": [
            "The lower molar needs a root canal and a crown.",
            "The hygienist says my gums bleed because I do not floss.",
            "A filling came loose on the left side.",
        ],
        "braces": [
            "The orthodontist tightened the wire on the brackets.",
            "Wear the retainer at night to keep the bite straight.",
            "The wisdom tooth has to come out before the aligners go in.",
        ],
    },
    {
        "strata": [
            "The quarry face shows limestone above a bed of shale.",
            "A fault offsets the sandstone layers by two metres.",
            "The drill core hit granite at forty metres.",
        ],
        "specimens": [
            "Label the ammonite and trilobite fossils from the cliff.",
            "The quartz crystals scratch glass, unlike the calcite.",
            "Cut a thin section of the basalt sample.",
        ],
    },
]
