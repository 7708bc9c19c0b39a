// C++ to profile.
namespace shapes {

template <typename Number> struct Circle {
	__attribute__((noinline)) void grow(Number by)
	{
		for (Number step = 0; step < by; step++)
			radius = radius + step;
	}

	volatile Number radius = 0;
};

} // namespace shapes

int main(int count, char **)
{
	shapes::Circle<long> circle;

	for (int round = 0; round < 200; round++)
		circle.grow(1000000L * count);
}
