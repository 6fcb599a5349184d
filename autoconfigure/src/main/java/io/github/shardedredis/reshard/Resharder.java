package io.github.shardedredis.reshard;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Predicate;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.util.Assert;

import io.github.shardedredis.connection.ShardedRedisConnectionFactory;
import io.github.shardedredis.internal.ShardedRuntime;
import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.Layout;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.layout.NodeList;
import io.github.shardedredis.internal.layout.RingSpec;
import io.github.shardedredis.internal.preflight.Preflight;
import io.github.shardedredis.internal.reshard.Announcer;
import io.github.shardedredis.internal.reshard.Auditor;
import io.github.shardedredis.internal.reshard.AutoStart;
import io.github.shardedredis.internal.reshard.Check;
import io.github.shardedredis.internal.reshard.Driver;
import io.github.shardedredis.internal.reshard.Progress;
import io.github.shardedredis.internal.reshard.ShardTasks;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.threads.BackgroundTask;
import io.github.shardedredis.internal.threads.Repetition;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.ring.Shard;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.topology.LayoutException;

/**
 * Changes the layout while every instance keeps serving: adds and drains shards, and
 * changes weights or the placement. It also audits where keys are.
 * <p>
 * Each instance's resharder watches a running reshard, and finishes it if the instance
 * that drives it dies. It is safe to share between threads.
 */
public class Resharder implements InitializingBean, DisposableBean {

	private static final Log logger = LogFactory.getLog(Resharder.class);

	private static final Duration TICK = Duration.ofMillis(100);

	private final ShardedRuntime runtime;

	private final LayoutTracker tracker;

	private final NodeList nodes;

	private final ShardTasks tasks;

	private final Progress progress;

	private final Driver driver;

	private final AutoStart autoStart;

	private @Nullable Repetition watching;

	/** This instance's latest check, until a reshard has followed it. */
	private final AtomicReference<@Nullable Check> check = new AtomicReference<>();

	/** Callers' futures, each with what it waits for. */
	private final Map<CompletableFuture<Void>, Aim> waiting = new ConcurrentHashMap<>();

	/** The last epoch of which this instance knows that it was part of a reshard. */
	private volatile long knownEpoch = -1;

	private volatile boolean destroyed;

	/**
	 * Creates a resharder.
	 * @param factory a factory that keeps the layout record
	 */
	@SuppressWarnings("this-escape") // the driver calls back only later
	public Resharder(ShardedRedisConnectionFactory factory) {
		this.runtime = ShardedRuntime.of(factory);
		this.tracker = this.runtime.tracker();
		this.nodes = this.runtime.nodes();
		this.tasks = this.runtime.shardTasks();
		Assert.isTrue(this.nodes.options().recorded(),
				"Resharding needs the layout record. Set sharded.redis.layout-record: true");
		this.progress = new Progress(this.runtime.keys());
		this.driver = new Driver(this.tracker, this.tasks, this.runtime.workers(), this.progress, this::releaseWaiting);
		this.autoStart = new AutoStart(this.nodes, this.tasks);

	}

	/**
	 * Has a pending reshard start by itself, once every connected instance has asked for
	 * the same layout for so long.
	 * @param delay the time, or {@code null} to start only when told to, which is the
	 * default
	 */
	public void setAutoStartAfter(@Nullable Duration delay) {
		Assert.isTrue(delay == null || !delay.isNegative(), "The delay must not be negative");
		this.autoStart.setDelay(delay);
	}

	/**
	 * Scans every key, and says what a move to the configured layout would do.
	 * @return the plan
	 * @throws LayoutException if a reshard is running
	 */
	public ReshardPlan plan() {
		return plan(ReshardOptions.DEFAULTS);
	}

	/**
	 * Scans every key, and says what {@link #start(ReshardOptions)} would do.
	 * @param options the options to start with
	 * @return the plan
	 * @throws LayoutException if a reshard is running
	 */
	public ReshardPlan plan(ReshardOptions options) {
		Check dryRun = new Check(target(options), options.keysPerSecond());
		return this.tracker.run((active) -> preflight(active.layout(), dryRun, options).plan(true));
	}

	/**
	 * Starts a move to the configured layout.
	 * @return see {@link #start(ReshardOptions)}
	 */
	public CompletableFuture<Void> start() {
		return start(ReshardOptions.DEFAULTS);
	}

	/**
	 * Starts a reshard, or joins a running one with the same aim.
	 * @param options the aim, and what is allowed on the way
	 * @return a future that ends with the move, or fails with a {@link LayoutException}
	 * if the reshard is refused and nothing has changed, or with a
	 * {@link CancellationException} if it was cancelled; after any other failure,
	 * {@link #status()} says whether it runs
	 */
	public CompletableFuture<Void> start(ReshardOptions options) {
		this.tracker.deferredStart().run();
		Assert.state(!this.destroyed && this.tracker.isRunning(), "The application is not running");
		Check check = new Check(target(options), options.keysPerSecond());
		CompletableFuture<Void> done = new CompletableFuture<>();
		if (this.check.updateAndGet((last) -> isRunning(last) ? last : check) != check) {
			return CompletableFuture
				.failedFuture(new LayoutException("This instance is already checking a reshard.", "See its status."));
		}
		try {
			// Only now, or an automatic start could come first.
			afterPropertiesSet();
			this.runtime.workers().execute(() -> {
				try {
					long epoch = this.tracker.run((active) -> begin(active, check, options));
					// First, since whoever the future wakes may start the next.
					check.end();
					this.waiting.put(done, new Aim(epoch, check.target()));
					releaseWaiting();
				}
				catch (Throwable ex) {
					fail(done, check, ex);
				}
			});
		}
		catch (Throwable ex) {
			fail(done, check, ex);
		}
		return done;
	}

	private static boolean isRunning(@Nullable Check check) {
		return check != null && check.isRunning();
	}

	private static void fail(CompletableFuture<Void> done, Check check, Throwable cause) {
		Throwable failure = check.fail(cause);
		if (!check.isCancelled()) {
			logger.warn("Cannot start the reshard. " + check.refusal());
		}
		done.completeExceptionally(failure);
	}

	/** Returns an epoch from which on a stable layout means that the reshard is over. */
	private long begin(ActiveLayout active, Check check, ReshardOptions options) {
		Layout layout = active.layout();
		if (layout.ring().placesLike(check.target())) {
			return layout.epoch();
		}
		Preflight preflight = preflight(layout, check, options);
		long keys = preflight.prepare(this.runtime.knownScripts());
		LayoutRecord record = layout.requiredRecord();
		Runnable checkAgain = () -> preflight.catchUp(this.runtime.knownScripts());
		new Announcer(this.tasks, record, check, options).announce(checkAgain, () -> {
			LayoutRecord fencing = this.tasks.fencing(record, check.target());
			check.pass(() -> {
				this.knownEpoch = fencing.epoch();
				this.progress.announce(active, fencing, keys, check);
				this.tasks.advanceSurely(record, fencing);
			});
		});
		this.driver.drive();
		return record.epoch() + 1;
	}

	private HashRing target(ReshardOptions options) {
		options.weights().keySet().forEach(this.nodes::client);
		List<Shard> shards = this.nodes.ring()
			.shards()
			.stream()
			.map((shard) -> new Shard(shard.name(), options.weights().getOrDefault(shard.name(), shard.weight()),
					shard.named()))
			.toList();
		return shards.equals(this.nodes.ring().shards()) ? this.nodes.ring()
				: RingSpec.of(this.nodes.ring()).with(shards).build();
	}

	private Preflight preflight(Layout layout, Check check, ReshardOptions options) {
		return new Preflight(this.nodes, this.tasks, stable(layout), check, options);
	}

	private static Layout stable(Layout layout) {
		if (layout.isResharding()) {
			throw new LayoutException("A reshard to the " + layout.ring() + " is running.", "Wait until it has ended.");
		}
		return layout;
	}

	/**
	 * Returns how far a reshard has come, whichever instance drives it. This does no I/O.
	 * @return the status
	 */
	public ReshardStatus status() {
		Check check = this.check.get();
		// Read before the layout, so that no rest shows between the check and the fence.
		boolean checks = isRunning(check);
		Layout layout = this.tracker.layout();
		if (layout.isResharding()) {
			return this.progress.status(layout);
		}
		if (check != null && checks) {
			return new ReshardStatus(ReshardStatus.Stage.CHECKING, 0, 0, check.keysPerSecond(), null, null,
					check.isPaused(), check.isCancelled());
		}
		ReshardStatus.Stage rest = this.tracker.status().reshardPending() ? ReshardStatus.Stage.PENDING
				: ReshardStatus.Stage.IDLE;
		String refusal = (check != null) ? check.refusal() : null;
		String failure = (refusal != null) ? refusal : this.progress.loss();
		String problem = (failure != null) ? failure : this.autoStart.problem();
		boolean cancelled = refusal == null
				&& ((check != null && check.isCancelled()) || this.progress.leadsBack(layout));
		return this.progress.isFinalFor(layout) ? this.progress.status(rest, problem, false, cancelled)
				: new ReshardStatus(rest, 0, 0, 0, null, problem, false, cancelled);
	}

	/**
	 * Limits the speed of the running reshard, whichever instance drives it, or of one
	 * that this instance is checking.
	 * @param keysPerSecond the most keys to move in a second, or 0 for no limit
	 * @throws LayoutException if there is neither
	 */
	public void throttle(int keysPerSecond) {
		ReshardOptions.checkRate(keysPerSecond);
		control((check) -> check.throttle(keysPerSecond), (active) -> this.progress.throttle(active, keysPerSecond));
	}

	/**
	 * Stops the sweep of the running reshard, whichever instance drives it. A fence is
	 * finished first, and writes still move the keys that they use. A reshard that this
	 * instance is checking begins paused.
	 * @throws LayoutException if no reshard is running or being checked here
	 */
	public void pause() {
		control((check) -> check.pause(true), (active) -> this.progress.pause(active, true));
	}

	/**
	 * Lets a paused reshard go on, with the throttle that it had.
	 * @throws LayoutException if no reshard is running or being checked here
	 */
	public void resume() {
		control((check) -> check.pause(false), (active) -> this.progress.pause(active, false));
	}

	/**
	 * Lets the running reshard go on without waiting for a shard to make its data safe,
	 * as when one of its replicas is gone for good. A failover or a crash of that shard
	 * can then lose keys that have moved.
	 * @param shard the name that the status gives
	 * @throws LayoutException if no reshard is running
	 */
	public void waive(String shard) {
		this.nodes.client(shard);
		control((check) -> false, (active) -> this.progress.waive(active, shard));
	}

	/**
	 * Takes the running reshard back to the layout that it began from, with nothing lost.
	 * The throttle stays, and a pause ends. A second cancel joins the first. A reshard
	 * that this instance is checking never begins.
	 * @return a future that ends once every key is back, or the check has stopped
	 * @throws LayoutException if no reshard is running or being checked here, or a shard
	 * of the earlier layout is lost
	 * @throws ShardUnavailableException if a shard that may hold keys is down
	 */
	public CompletableFuture<Void> cancel() {
		CompletableFuture<Void> back = new CompletableFuture<>();
		Check stopped = control(this::cancel,
				(active) -> this.waiting.put(back, new Aim(active.layout().epoch(), this.driver.cancel(active))));
		return (stopped != null) ? stopped.ended() : back;
	}

	private boolean cancel(Check check) {
		boolean inTime = check.cancel();
		if (inTime) {
			this.autoStart.cancelled(check.target());
		}
		return inTime;
	}

	/**
	 * Gives a wish to this instance's check and to the running reshard. There are both
	 * while a start joins another, or is overtaken by one.
	 * @return the check, if it alone has taken the wish
	 */
	private @Nullable Check control(Predicate<Check> early, Consumer<ActiveLayout> action) {
		Assert.state(!this.destroyed, "The application is not running");
		afterPropertiesSet();
		Check check = this.check.get();
		boolean taken = check != null && early.test(check);
		boolean running = this.tracker.run((active) -> {
			if (!active.layout().isResharding()) {
				return false;
			}
			notice(active.layout());
			action.accept(active);
			return true;
		});
		if (!running && !taken) {
			throw new LayoutException("No reshard is running.",
					"If one is being checked, ask the instance that checks it, or wait until it has begun.");
		}
		return running ? null : check;
	}

	/** Forgets the figures of an earlier reshard. */
	private synchronized void notice(Layout resharding) {
		if (resharding.requiredRecord().reshard().began() > this.knownEpoch) {
			this.progress.begin(0, 0);
		}
		this.knownEpoch = resharding.epoch();
	}

	/**
	 * Scans every key, and reports those on a shard that does not own them. It changes
	 * nothing.
	 * @return the report
	 */
	public AuditReport audit() {
		return this.tracker.run((active) -> count(active.layout(), false));
	}

	/**
	 * Scans every key, and deletes those on a shard that does not own them. It leaves out
	 * nodes that are not in the ring in force, whose keys may be somebody else's.
	 * @return what was deleted
	 * @throws LayoutException if a reshard is running
	 */
	public AuditReport deleteMisplaced() {
		return this.tracker.run((active) -> count(stable(active.layout()), true));
	}

	/** An audit also looks at nodes that own no keys, unless they are switched off. */
	private AuditReport count(Layout layout, boolean deleting) {
		List<String> owners = layout.requiredRecord().live();
		List<String> shards = this.nodes.clients()
			.stream()
			.filter((client) -> owners.contains(client.name()) || (!deleting && client.state() == ShardState.UP))
			.map(ShardClient::name)
			.toList();
		return new Auditor(this.tasks, layout).audit(shards, deleting);
	}

	/** Starts watching for a reshard to finish or to start. */
	@Override
	public synchronized void afterPropertiesSet() {
		if (this.watching == null && !this.destroyed) {
			Workers workers = this.runtime.workers();
			this.watching = workers.repeat(() -> TICK, new BackgroundTask(workers, this::watch)::start);
		}
	}

	private void watch() {
		releaseWaiting();
		ActiveLayout active = this.tracker.current();
		if (active.refusal() == null && !this.destroyed) {
			tick(active);
		}
	}

	@SuppressWarnings("FutureReturnValueIgnored") // the status shows a refusal
	private void tick(ActiveLayout active) {
		Layout layout = active.layout();
		if (layout.isResharding()) {
			notice(layout);
			this.check.updateAndGet((last) -> isRunning(last) ? last : null);
			this.driver.tick(active);
		}
		this.runtime.setReshardProblem(layout.isResharding() ? this.progress.problem() : null);
		if (this.autoStart.isDue(layout) && !isRunning(this.check.get())) {
			start();
		}
	}

	private void releaseWaiting() {
		Layout layout = this.tracker.layout();
		this.waiting.forEach((future, aim) -> {
			if (this.destroyed) {
				future.completeExceptionally(new CancellationException(
						"This instance stopped. Another one, or the next start, finishes the reshard."));
			}
			else if (layout.epoch() >= aim.epoch() && !layout.isResharding()) {
				if (layout.ring().placesLike(aim.ring())) {
					future.complete(null);
				}
				else {
					future.completeExceptionally(
							new CancellationException("The reshard was cancelled, or another has followed it. The "
									+ layout.ring() + " is in force."));
				}
			}
		});
		this.waiting.keySet().removeIf(CompletableFuture::isDone);
	}

	/**
	 * Stops driving, and cancels a check. Another instance, or the next start, finishes a
	 * running reshard.
	 */
	@Override
	public void destroy() throws InterruptedException {
		Check check = this.check.get();
		if (check != null && check.cancel()) {
			// It has announcements to take back.
			check.ended().completeOnTimeout(null, 2, TimeUnit.SECONDS).join();
		}
		releaseWaiting();
		synchronized (this) {
			this.destroyed = true;
			if (this.watching != null) {
				this.watching.cancel();
			}
		}
		this.driver.stop();
		releaseWaiting();
	}

	private record Aim(long epoch, HashRing ring) {
	}

}
