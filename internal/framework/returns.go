package framework

import "github.com/bolthole-dev/bolthole/internal/message"

// ReturnCost is how a framework holds it against a message that a reader took it and gave it back. The zero value is
// no cost.
type ReturnCost struct {
	Framework string
	Caution   string
	// Limit, if not 0, says that the framework goes only by a quorum queue's count of returns, and by default parks a
	// message unhandled when that is above Limit.
	Limit int64
}

// CostOfReturn runs for every delivery, so it parses nothing.
func CostOfReturn(m message.Message) ReturnCost {
	switch p := (&parked{Message: m}); {
	case symfony.recognises(p): // Symfony consumes its failure transport too, so a parked message is not exempt.
		return symfonyReturnCost
	case awaitsRebus(p):
		return rebusReturnCost
	case awaitsNServiceBus(p):
		return nServiceBusReturnCost
	}
	return ReturnCost{}
}

// wasDeadLetteredHere reports whether the message's newest death was a failure, and not a wait for a retry.
func (p *parked) wasDeadLetteredHere() bool {
	deaths := p.Deaths()
	return len(deaths) > 0 && deaths[0].Reason != message.Expired
}
