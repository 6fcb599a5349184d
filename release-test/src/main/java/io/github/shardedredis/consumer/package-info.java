/**
 * An application that the release test copies out of the checkout, builds and runs.
 */
@NullMarked
package io.github.shardedredis.consumer;

import org.jspecify.annotations.NullMarked;
