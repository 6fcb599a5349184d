/**
 * Health, metrics and the Actuator endpoint.
 */
@NullMarked
package io.github.shardedredis.actuate;

import org.jspecify.annotations.NullMarked;
