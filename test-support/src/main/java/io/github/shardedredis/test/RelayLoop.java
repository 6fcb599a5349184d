package io.github.shardedredis.test;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * The one thread that serves all links of a relay. Other threads hand it their commands,
 * so links need no locks.
 */
final class RelayLoop {

	private static final int BACKLOG = 4096;

	// Fixed, because the system would grow it to megabytes and hide a stopped reader.
	private static final int RECEIVE_BUFFER_BYTES = 256 * 1024;

	private static final long SHORT_PAUSE_NANOS = TimeUnit.MICROSECONDS.toNanos(100);

	private static final long COMMAND_TIMEOUT_SECONDS = 30;

	private final Set<RelayLink> links = new HashSet<>();

	private final Queue<Timer> timers = new PriorityQueue<>(Comparator.comparingLong(Timer::due));

	private final Queue<Runnable> commands = new ConcurrentLinkedQueue<>();

	private final CompletableFuture<Boolean> ended = new CompletableFuture<>();

	private final ByteBuffer readBuffer = ByteBuffer.allocateDirect(64 * 1024);

	private final ReservedPort port = ReservedPort.any();

	private final Selector selector = Selector.open();

	private final ServerSocketChannel listener = ServerSocketChannel.open();

	private final InetSocketAddress target;

	private final RelayFaults faults;

	private volatile boolean closed;

	RelayLoop(InetSocketAddress target, RelayFaults faults) throws IOException {
		this.target = target;
		this.faults = faults;
		this.listener.setOption(StandardSocketOptions.SO_RCVBUF, RECEIVE_BUFFER_BYTES);
		this.listener.bind(this.port.address(), BACKLOG);
		this.listener.configureBlocking(false).register(this.selector, SelectionKey.OP_ACCEPT, (Runnable) this::accept);
	}

	void start() {
		Thread thread = new Thread(this::serve, "relay-" + port());
		thread.setDaemon(true);
		thread.start();
	}

	int port() {
		return this.port.number();
	}

	void run(Runnable command) {
		call(() -> {
			command.run();
			return true;
		});
	}

	void forEachLink(Consumer<RelayLink> action) {
		run(() -> List.copyOf(this.links).forEach(action));
	}

	int countLinks() {
		return this.closed ? 0 : call(() -> (int) this.links.stream().filter(RelayLink::hasClient).count());
	}

	void close() {
		this.closed = true;
		this.selector.wakeup();
		this.ended.orTimeout(COMMAND_TIMEOUT_SECONDS, TimeUnit.SECONDS).join();
	}

	private <T> T call(Supplier<T> command) {
		if (this.closed) {
			throw new IllegalStateException("The relay is closed");
		}
		CompletableFuture<T> result = CompletableFuture.supplyAsync(command, this.commands::add);
		this.selector.wakeup();
		return result.orTimeout(COMMAND_TIMEOUT_SECONDS, TimeUnit.SECONDS).join();
	}

	private void serve() {
		try (this.port; this.selector; this.listener) {
			try {
				while (!this.closed) {
					serveSockets();
					runDueTimers();
					runCommands();
				}
			}
			finally {
				List.copyOf(this.links).forEach(RelayLink::close);
			}
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
		finally {
			this.closed = true;
			this.ended.complete(true);
		}
	}

	private void serveSockets() throws IOException {
		Timer next = this.timers.peek();
		if (next == null) {
			this.selector.select(this::dispatch);
			return;
		}
		// A selector waits in whole milliseconds, so the last one is spent in short
		// pauses.
		long remaining = next.due() - System.nanoTime();
		long millis = TimeUnit.NANOSECONDS.toMillis(remaining);
		if (millis > 0) {
			this.selector.select(this::dispatch, millis);
		}
		else if (this.selector.selectNow(this::dispatch) == 0) {
			LockSupport.parkNanos(Math.min(remaining, SHORT_PAUSE_NANOS));
		}
	}

	private void dispatch(SelectionKey key) {
		if (key.isValid()) {
			((Runnable) key.attachment()).run();
		}
	}

	private void runDueTimers() {
		long now = System.nanoTime();
		while (!this.timers.isEmpty() && this.timers.element().due() - now <= 0) {
			this.timers.remove().action().run();
		}
	}

	private void runCommands() {
		while (!this.commands.isEmpty()) {
			// A client whose connect() has returned is a current link.
			accept();
			this.commands.remove().run();
		}
	}

	private void accept() {
		try {
			for (SocketChannel client = this.listener.accept(); client != null; client = this.listener.accept()) {
				RelayLink link = new RelayLink(this, this.faults, client, SocketChannel.open());
				this.links.add(link);
				link.connect(this.target);
			}
		}
		catch (IOException ex) {
			throw new UncheckedIOException("The relay could not accept a connection", ex);
		}
	}

	// The rest is for links, on the loop's own thread.

	SelectionKey register(SocketChannel channel, Runnable whenReady) throws IOException {
		channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
		return channel.configureBlocking(false).register(this.selector, 0, whenReady);
	}

	ByteBuffer emptyReadBuffer() {
		return this.readBuffer.clear();
	}

	void schedule(long due, Runnable action) {
		this.timers.add(new Timer(due, action));
	}

	void forget(RelayLink link) {
		this.links.remove(link);
	}

	private record Timer(long due, Runnable action) {

	}

}
