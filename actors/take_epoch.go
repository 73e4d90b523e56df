package actors

// TakeEpoch asks for an epoch for a savepoint, now or straight after the one that is under way.
func (c *Coordinator) TakeEpoch() { c.generation.send(c.pid, epochRequest{}) }
