package pyindex

import (
	"context"
	"sync"
)

// memo computes each key's value once, however many goroutines ask for it.
// An error is neither cached nor shared, since it may only mean that the first caller was cancelled.
type memo[K comparable, V any] struct{ slots sync.Map }

type slot[V any] struct {
	// turn is a lock whose wait can be cancelled.
	turn  chan struct{}
	made  bool
	value V
}

func (m *memo[K, V]) get(ctx context.Context, key K, produce func() (V, error)) (V, error) {
	stored, _ := m.slots.LoadOrStore(key, &slot[V]{turn: make(chan struct{}, 1)})
	s := stored.(*slot[V])
	var none V
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
	if !s.made {
		value, err := produce()
		if err != nil {
			return none, err
		}
		s.value, s.made = value, true
	}
	return s.value, nil
}
