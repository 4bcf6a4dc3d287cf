package broker

import "testing"

func TestOnlyProofSetsTwoAddressesApart(t *testing.T) {
	nodes := func(cluster string, names ...string) *identity {
		id := &identity{Cluster: cluster, Node: "rabbit@a"}
		for _, name := range names {
			id.Listeners = append(id.Listeners, listener{Node: name})
		}
		return id
	}
	for name, c := range map[string]struct {
		api   *identity
		amqp  string
		apart bool
	}{
		"one name":                         {nodes("prod"), "prod", false},
		"two names":                        {nodes("prod"), "staging", true},
		"a name and none":                  {nodes("prod"), "rabbit@b", true},
		"none and a name":                  {nodes("rabbit@a"), "prod", true},
		"two single nodes":                 {nodes("rabbit@a", "rabbit@a"), "rabbit@b", true},
		"two nodes of an unnamed cluster":  {nodes("rabbit@a", "rabbit@a", "rabbit@b"), "rabbit@b", false},
		"nodes that the user cannot see":   {nodes("rabbit@a"), "rabbit@b", false},
		"an AMQP proxy that gives no name": {nodes("prod"), "", false},
	} {
		if got := c.api.excludes(c.amqp); got != c.apart {
			t.Errorf("%s: apart = %v", name, got)
		}
	}
}
