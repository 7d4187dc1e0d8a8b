"""A round-trip time between two sockets, in user space."""
import asyncio
import contextlib


async def delay(reader, writer, seconds):
    loop, in_flight = asyncio.get_running_loop(), asyncio.Queue(256)

    async def depart():
        with contextlib.suppress(OSError):
            while data := await reader.read(256 << 10):
                await in_flight.put((loop.time() + seconds, data))
        await in_flight.put((loop.time() + seconds, b""))

    departures = loop.create_task(depart())
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while True:
            due, data = await in_flight.get()
            await asyncio.sleep(due - loop.time())
            if not data:
                break
            writer.write(data)
            await writer.drain()
    departures.cancel()


async def connect_from_afar(client, port, round_trip):
    """Joins an accepted socket to a port of 127.0.0.1. TCP's handshake takes the first round trip."""
    await asyncio.sleep(round_trip)
    near = await asyncio.open_connection(sock=client)
    far = await asyncio.open_connection("127.0.0.1", port)
    await asyncio.gather(delay(near[0], far[1], round_trip / 2), delay(far[0], near[1], round_trip / 2))
