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
}

// checkFor returns the check for a request, and its query with the vhost among the columns.
func (api API) checkFor(path string, query url.Values) (*vhostCheck, url.Values) {
	vhost := api.client.Vhost()
	if vhost == broker.AllVhosts || !slices.Contains(strings.Split(path, "/")[1:], url.PathEscape(vhost)) {
		return &vhostCheck{vhost: broker.AllVhosts}, query
	}
	if wanted := query.Get("columns"); wanted != "" && !slices.Contains(strings.Split(wanted, ","), "vhost") {
		query = maps.Clone(query)
		query.Set("columns", wanted+",vhost")
	}
	return &vhostCheck{vhost: vhost}, query
}

// keeps reports whether an item may be of the vhost. A consumer has its vhost in its queue.
func (c *vhostCheck) keeps(o object) bool {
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
