"""One call of each kind through the generated client. It prints what the test compares."""

import json
import sys

from braid_client import AuthenticatedClient, models
from braid_client.api.browsers import create_token
from braid_client.api.placements import read_statistics, store_placement
from braid_client.api.recommendations import page, predict, recommend
from braid_client.api.records import erase_user, find_users, read_item, store_events
from braid_client.types import UNSET

url, key = sys.argv[1:]
braid = AuthenticatedClient(url, key)
user = "python"

placed = store_placement.sync(user, client=braid, body=models.Placement(n=2, tag=["stars"]))
issued = create_token.sync(client=braid, body=models.TokenRequest(user=user, ttl="1h"))
browser = AuthenticatedClient(url, issued.token)
listed = recommend.sync(user, client=browser, placement=user, not_tag=["boats", "bread"])
item = listed.items[0].id
event = models.Event(user=user, item=item, type_="purchase", value=9.5, recommendation=listed.id)
stored = store_events.sync(client=braid, body=[event])
rows = [models.ListQuery(n=1), models.ListQuery(kind=models.ListQueryKind.SIMILAR, item=item)]
paged = page.sync(client=braid, body=models.PageRequest(user=user, rows=rows))
predicted = predict.sync(client=braid, user=user, item=item)
stats = read_statistics.sync(client=braid, placement=user)
missing = read_item.sync("no/such", client=braid)
deleted = erase_user.sync(user, client=braid)

cursor = UNSET
readers = []
while cursor is not None:
    found = find_users.sync(client=braid, q="bread-fan", n=5, cursor=cursor)
    readers += found.users
    cursor = found.next_

outcome = {
    "placement": placed["name"] == user,
    "subjects": [one.id.partition("-")[0] for one in listed.items],
    "stored": stored.stored,
    "rows": [len(row.items) for row in paged.rows],
    "predicted": predicted.item == item,
    "value": stats.stats[0].value,
    "error": missing.status,
    "deleted": deleted.deleted,
    "readers": len(readers),
}
print(json.dumps(outcome))
