package io.github.shardedredis.internal.cache;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.ObjIntConsumer;

import org.apache.commons.codec.digest.MurmurHash3;
import org.jspecify.annotations.Nullable;

import io.github.shardedredis.internal.layout.Layout;
import io.github.shardedredis.internal.routing.KeyShapes;

/**
 * Remembers which keys this instance is writing, and when it last did, in fixed memory
 * for each shard. Keys that share a place send each other's reads to the primary for a
 * moment, and no more.
 */
public final class RecentWrites {

	private static final int KEY_PLACES = 1 << 13;

	private static final int TAG_PLACES = 1 << 11;

	/** The place for writes that may touch any key of a table. */
	private static final int ANY = KEY_PLACES + TAG_PLACES;

	private final long origin = System.nanoTime();

	private final Map<String, Table> byShard = new ConcurrentHashMap<>();

	/** For writes that may touch any shard. */
	private final Table everywhere = new Table(1);

	private final List<Prefixes> followed = new CopyOnWriteArrayList<>();

	/** Has the writes of these keys remembered. */
	public void follow(Prefixes prefixes) {
		this.followed.add(prefixes);
	}

	/** Must come before the command is sent, and be followed by {@link #end}. */
	public void begin(WrittenKeys written) {
		forEachPlace(written, written.layout(), (table, place) -> table.inFlight.incrementAndGet(place));
	}

	/**
	 * The time is set before the count falls, and readers look in the other order.
	 * @param current the layout by now, under which the command may have run elsewhere
	 */
	public void end(WrittenKeys written, Layout current, boolean mayHaveRun) {
		if (mayHaveRun && current != written.layout()) {
			forEachPlace(written, current, Table::noteEnd);
		}
		forEachPlace(written, written.layout(), (table, place) -> {
			if (mayHaveRun) {
				table.noteEnd(place);
			}
			table.inFlight.decrementAndGet(place);
		});
	}

	private void forEachPlace(WrittenKeys written, @Nullable Layout layout, ObjIntConsumer<Table> action) {
		if (layout == null || written.named().isEmpty()) {
			String shard = written.shard();
			if (shard != null && layout != null && !layout.isResharding()) {
				action.accept(table(shard), ANY);
			}
			else if (written.anyKey()) {
				action.accept(this.everywhere, 0);
			}
			return;
		}
		for (byte[] key : written.named()) {
			if (isFollowed(key)) {
				action.accept(table(layout, key), keyPlace(key));
			}
		}
		if (written.anyKey() || !written.tags().isEmpty()) {
			// A script runs on the shard of its keys.
			Table table = table(layout, written.named().get(0));
			written.tags().forEach((tag) -> action.accept(table, tagPlace(tag)));
			if (written.anyKey()) {
				action.accept(table, ANY);
			}
		}
	}

	private boolean isFollowed(byte[] key) {
		for (Prefixes prefixes : this.followed) {
			if (prefixes.cover(key)) {
				return true;
			}
		}
		return false;
	}

	/** Returns what is known of one key, for as long as a layout lasts. */
	public OfKey of(Layout layout, byte[] key) {
		return new OfKey(table(layout, key), keyPlace(key), tagPlace(KeyShapes.hashedPart(layout.ring(), key)));
	}

	private Table table(Layout layout, byte[] key) {
		return table(layout.owner(key));
	}

	private Table table(String shard) {
		Table table = this.byShard.get(shard);
		return (table != null) ? table : this.byShard.computeIfAbsent(shard, (name) -> new Table(ANY + 1));
	}

	private static int keyPlace(byte[] key) {
		return MurmurHash3.hash32x86(key) & (KEY_PLACES - 1);
	}

	private static int tagPlace(byte[] tag) {
		return KEY_PLACES + (MurmurHash3.hash32x86(tag) & (TAG_PLACES - 1));
	}

	/** The writes that may have touched one key. */
	public final class OfKey {

		private final Table table;

		private final int keyPlace;

		private final int tagPlace;

		private OfKey(Table table, int keyPlace, int tagPlace) {
			this.table = table;
			this.keyPlace = keyPlace;
			this.tagPlace = tagPlace;
		}

		/** Whether all of them had ended by then. */
		public boolean endedBefore(long nanoTime) {
			return this.table.endedBefore(this.keyPlace, nanoTime) && unnamedEndedBefore(nanoTime);
		}

		/** Whether those had that did not name the key, so that only its server knows. */
		boolean unnamedEndedBefore(long nanoTime) {
			return this.table.endedBefore(this.tagPlace, nanoTime) && this.table.endedBefore(ANY, nanoTime)
					&& RecentWrites.this.everywhere.endedBefore(0, nanoTime);
		}

		boolean isBeingWritten() {
			return this.table.inFlight.get(this.keyPlace) > 0;
		}

	}

	private final class Table {

		private final AtomicIntegerArray inFlight;

		/** In nanoseconds since the origin. */
		private final AtomicLongArray endedAt;

		Table(int places) {
			this.inFlight = new AtomicIntegerArray(places);
			this.endedAt = new AtomicLongArray(places);
		}

		void noteEnd(int place) {
			this.endedAt.accumulateAndGet(place, System.nanoTime() - RecentWrites.this.origin, Math::max);
		}

		boolean endedBefore(int place, long nanoTime) {
			return this.inFlight.get(place) == 0 && this.endedAt.get(place) < nanoTime - RecentWrites.this.origin;
		}

	}

}
