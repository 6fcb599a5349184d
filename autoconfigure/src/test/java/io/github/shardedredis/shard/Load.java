package io.github.shardedredis.shard;

import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Threads that each repeat a step until closed. Closing throws what a step threw.
 */
final class Load implements AutoCloseable {

	private final List<Thread> threads;

	private final Queue<Throwable> failures = new ConcurrentLinkedQueue<>();

	private final AtomicLong steps = new AtomicLong();

	private volatile boolean running = true;

	/** The step is given its thread's number. */
	Load(ThreadFactory factory, int count, IntConsumer step) {
		this.threads = IntStream.range(0, count).mapToObj((id) -> factory.newThread(() -> repeat(step, id))).toList();
		this.threads.forEach(Thread::start);
	}

	private void repeat(IntConsumer step, int id) {
		try {
			while (this.running) {
				step.accept(id);
				this.steps.incrementAndGet();
			}
		}
		catch (Throwable ex) {
			this.failures.add(ex);
			this.running = false;
		}
	}

	void awaitSteps(int count) {
		long goal = this.steps.get() + count;
		AbstractFaultTests.eventually(() -> assertThat(this.steps.get() >= goal || !this.running).isTrue());
		requireNoFailure();
	}

	void interrupt() {
		this.threads.forEach(Thread::interrupt);
	}

	private void requireNoFailure() {
		Throwable failure = this.failures.poll();
		if (failure != null) {
			throw new IllegalStateException("A caller failed", failure);
		}
	}

	@Override
	public void close() {
		this.running = false;
		AbstractFaultTests.eventually(() -> assertThat(this.threads).noneMatch(Thread::isAlive));
		requireNoFailure();
	}

}
