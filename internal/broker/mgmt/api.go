// Package mgmt reads the management API: queues with their effective settings,
// exchanges, consumers and nodes. What the broker does not report stays unknown.
package mgmt

import "github.com/bolthole-dev/bolthole/internal/broker"

// API is the management API of one client's broker and vhost.
type API struct{ client *broker.Client }

// Of returns the management API that a client reaches.
func Of(client *broker.Client) API { return API{client} }
