package mgmt

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker"
)

// scoped is the path of a list, narrowed to the client's vhost if it has one.
func (api API) scoped(list string) string {
	if api.client.Vhost() == broker.AllVhosts {
		return list
	}
	return list + "/" + url.PathEscape(api.client.Vhost())
}

// underVhost is scoped for the lists that the API files under vhosts/.
func (api API) underVhost(list string) string {
	if api.client.Vhost() == broker.AllVhosts {
		return list
	}
	return api.scoped("vhosts") + "/" + list
}

// vhostCheck holds an answer to the vhost that its path names. Another may answer:
// a proxy that decodes %2F turns queues/%2F into queues/, and queues/%2Fshop into queues/shop.
type vhostCheck struct {
	vhost   string // AllVhosts if the path names none
	foreign bool   // an item of another vhost was seen
	implied bool   // no other can answer, so the items were not asked to name it
}

// checkFor returns the check for a request, and its query with the vhost among the columns unless it is implied.
func (api API) checkFor(path string, query url.Values) (*vhostCheck, url.Values) {
	vhost := api.client.Vhost()
	if vhost == broker.AllVhosts || !slices.Contains(strings.Split(path, "/")[1:], url.PathEscape(vhost)) {
		return &vhostCheck{vhost: broker.AllVhosts}, query
	}
	check := &vhostCheck{vhost: vhost}
	if query.Get("columns") == "" {
		return check, query
	}
	wanted := strings.Split(query.Get("columns"), ",")
	if at := slices.Index(wanted, "vhost"); at < 0 {
		wanted = append(wanted, "vhost") // It also keeps an item that has no other column from coming as [].
	} else if meansOneThing(path, vhost) {
		wanted, check.implied = slices.Delete(wanted, at, at+1), true // It would be a fifth of a poll.
	}
	query = maps.Clone(query)
	query.Set("columns", strings.Join(wanted, ","))
	return check, query
}

// meansOneThing reports whether a path names its vhost however a proxy decodes and tidies it.
func meansOneThing(path, vhost string) bool {
	return !strings.ContainsAny(path, "%+") && !slices.Contains([]string{".", "..", "detailed"}, vhost)
}

// keeps reports whether an item may be of the vhost. It adds the vhost where that is implied.
// A consumer has its vhost in its queue.
func (c *vhostCheck) keeps(o object) bool {
	if c.implied && o["vhost"] == nil {
		o["vhost"] = c.vhost
	}
	vhost := cmp.Or(o.text("vhost"), o.child("queue").text("vhost"), c.vhost)
	keep := c.vhost == broker.AllVhosts || vhost == c.vhost
	c.foreign = c.foreign || !keep
	return keep
}

// keptAll reports whether the items that were kept are all that the vhost has.
func (c *vhostCheck) keptAll() bool {
	// For these two the answer covers every vhost; RabbitMQ itself reads queues/detailed so.
	return !c.foreign || c.vhost == "/" || c.vhost == "detailed"
}
