package main

import (
	"sync"

	nw "example/gen/nearwise/v1"
)

// Multiplexer lets any number of goroutines make calls of one reply each on one stream.
// A service would open a new stream when this one fails, where the example exits.
type Multiplexer struct {
	stream  nw.ConnectionService_MultiplexClient
	unsent  chan *nw.TaggedCall
	lock    sync.Mutex
	lastTag uint32
	waiting map[uint32]chan *nw.TaggedReply
}

func NewMultiplexer(stream nw.ConnectionService_MultiplexClient) *Multiplexer {
	m := &Multiplexer{
		stream:  stream,
		unsent:  make(chan *nw.TaggedCall, 256),
		waiting: map[uint32]chan *nw.TaggedReply{},
	}
	go m.send()
	go m.receive()
	return m
}

// Call waits for the call's reply, which may be a failure.
func (m *Multiplexer) Call(call *nw.TaggedCall) *nw.TaggedReply {
	reply := make(chan *nw.TaggedReply, 1)
	m.lock.Lock()
	m.lastTag++
	call.Tag, m.waiting[m.lastTag] = m.lastTag, reply
	m.lock.Unlock()
	m.unsent <- call
	return <-reply
}

// Each message takes the calls that have gathered meanwhile, and waits for no more.
func (m *Multiplexer) send() {
	for first := range m.unsent {
		calls := []*nw.TaggedCall{first}
		for ready := len(m.unsent); ready > 0; ready-- {
			calls = append(calls, <-m.unsent)
		}
		must(0, m.stream.Send(&nw.MultiplexRequest{Calls: calls}))
	}
}

func (m *Multiplexer) receive() {
	for {
		message, err := m.stream.Recv()
		m.lock.Lock()
		if err != nil && len(m.waiting) == 0 {
			m.lock.Unlock()
			return
		}
		for _, reply := range must(message, err).Replies {
			m.waiting[reply.Tag] <- reply
			delete(m.waiting, reply.Tag)
		}
		m.lock.Unlock()
	}
}
