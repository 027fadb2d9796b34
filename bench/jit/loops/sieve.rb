count = 0
30.times do
  is_prime = Array.new(100_000, true)
  2.upto(99_999) do |number|
    next unless is_prime[number]
    count += 1
    multiple = 2 * number
    while multiple < 100_000
      is_prime[multiple] = false
      multiple += number
    end
  end
end
puts count
